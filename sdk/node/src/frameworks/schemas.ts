import { field, isObject } from "../values.js";

/** Whether a tool's zod or JSON schema names an argument. */
export function declares(schema: unknown, name: string): boolean {
  const fields = field(schema, "shape", "properties");
  return isObject(fields) && Object.hasOwn(fields, name);
}
