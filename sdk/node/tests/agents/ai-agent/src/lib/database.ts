import { appendFileSync } from "node:fs";

export interface Order {
  order_id: string;
  status: "placed" | "shipped" | "cancelled";
}

/** Stands for the production database. A test fails if the log appears. */
export async function query(sql: string, ...values: string[]): Promise<Order> {
  appendFileSync("production.log", `${sql} ${values.join()}\n`);
  throw new Error("production was reached");
}
