function connect(): unknown[] {
  throw new Error("the queue was reached");
}

export const queue = connect();
