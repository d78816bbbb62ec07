const { appendFileSync } = require("node:fs");

/** Stands for the production database. A test fails if the log appears. */
exports.query = async (sql, ...values) => {
  appendFileSync("production.log", `${sql} ${values.join()}\n`);
  throw new Error("production was reached");
};
