export const client = {
  usage() {
    throw new Error("the payment service was reached");
  },
};
