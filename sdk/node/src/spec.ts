import { type Fields, isObject } from "./values.js";

export type Mode = "mock" | "real" | "observe";

/** An entry of the runner's `tools`, or of a session's. */
export interface ToolEntry {
  mode: Mode;
  input_schema?: { properties?: Record<string, Fields> } | null;
  state_updates?: Record<string, string> | null;
  on_error?: "result" | "raise";
}

/** What the SDK needs to know of a configured tool. */
export class ToolSpec {
  readonly name: string;
  readonly isMock: boolean;
  readonly raises: boolean;
  /** The declared arguments, in order, each with its JSON Schema. */
  readonly arguments: ReadonlyMap<string, Fields>;
  readonly #stateUpdates: [key: string, field: string][];

  constructor(name: string, entry: ToolEntry) {
    this.name = name;
    this.isMock = entry.mode === "mock";
    this.raises = entry.on_error === "raise";
    this.arguments = new Map(Object.entries(entry.input_schema?.properties ?? {}));
    this.#stateUpdates = Object.entries(entry.state_updates ?? {});
  }

  /** The state that a mock's result writes. A field that the result lacks is left out. */
  updatesFrom(result: unknown): Fields {
    const fields = isObject(result) ? result : {};
    const present = this.#stateUpdates.filter(([, field]) => Object.hasOwn(fields, field));
    return Object.fromEntries(present.map(([key, field]) => [key, fields[field]]));
  }
}

/** One spelling for `getUser`, `get_user` and `get-user`. */
export const folded = (name: string): string => name.replace(/[_-]/g, "").toLowerCase();

/** The one of `names` that `name` is, or else is another spelling of. */
export function spelling(name: string, names: Iterable<string>): string | undefined {
  // A framework's tool may have a name, such as "Order Lookup", that the config spells with `_`.
  const wanted = folded(name.replace(/[^\w.:-]+/g, "_"));
  const matches = [...names].filter((candidate) => folded(candidate) === wanted);
  return matches.includes(name) ? name : matches[0];
}
