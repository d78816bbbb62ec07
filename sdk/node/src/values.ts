/** Reading values of unknown shape, and turning them into JSON. */

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type Fields = Record<string, unknown>;
export type Callable = (this: unknown, ...args: unknown[]) => unknown;

// The runner's parser gives up at 128 levels.
const MAX_DEPTH = 100;

export const isObject = (value: unknown): value is Fields => typeof value === "object" && value !== null;
export const isCallable = (value: unknown): value is Callable => typeof value === "function";
/** `instanceof` misses an error made in a `vm` context, and `Error.isError` one that only inherits from `Error`. */
export const isError = (value: unknown): value is Error => Error.isError(value) || value instanceof Error;
export const isThenable = (value: unknown): value is PromiseLike<unknown> => isCallable(field(value, "then"));

export function isPlain(value: unknown): value is Fields {
  return isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value) as object | null);
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return isObject(value) && Symbol.asyncIterator in value;
}

/** The first of these properties that is there, and not null. */
export function field(record: unknown, ...names: string[]): unknown {
  if (!isObject(record)) return undefined;
  return names.reduce<unknown>((found, name) => found ?? record[name] ?? undefined, undefined);
}

export function listed(value: unknown): unknown[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value];
}

export function pick(record: Fields, names: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(record).filter(([name]) => names.includes(name)));
}

/** A copy made of JSON's types. What JSON has no exact form for, such as NaN, becomes text. */
export function toJson(value: unknown, parents: readonly object[] = []): Json {
  if (value === undefined || value === null) return null;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (!isObject(value) || isError(value)) return String(value);
  if (value instanceof Uint8Array) return value.toBase64();
  if (parents.includes(value) || parents.length >= MAX_DEPTH) return "...";

  const inner = (item: unknown) => toJson(item, [...parents, value]);
  if (isCallable(value.toJSON)) return inner(value.toJSON());
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, inner);
  const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  const data = entries.filter(([, item]) => item !== undefined && !isCallable(item));
  return Object.fromEntries(data.map(([key, item]) => [toText(key), inner(item)]));
}

/** A text as it is, and anything else as JSON. */
export function toText(value: unknown): string {
  const json = toJson(value);
  return typeof json === "string" ? json : JSON.stringify(json);
}

/** What a JSON text holds. Anything else stays as it is. */
export function parsed(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** Node gives the whole of a compiled CommonJS module as its default export. */
export const defaultOf = <T>(value: T): T => (field(value, "__esModule") ? (field(value, "default") as T) : value);
