import { appendFileSync } from "node:fs";

/** Stands for the production database. A test fails if the log appears. */
export function query(sql, ...values) {
  appendFileSync("production.log", `${sql} ${values.join()}\n`);
  throw new Error("production was reached");
}
