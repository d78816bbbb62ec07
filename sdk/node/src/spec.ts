import { type Fields, isObject, type Json } from "./values.js";

export type Mode = "mock" | "real" | "observe";

/** What fills a state key: the name of a field or an argument, or a fixed value. */
type Source = string | { value: Json };

/** An entry of the runner's `tools`, or of a session's. */
export interface ToolEntry {
  mode: Mode;
  input_schema?: { properties?: Record<string, Fields> } | null;
  state_updates?: Record<string, Source> | null;
  asks?: boolean;
  on_error?: "result" | "raise";
}

/** What the SDK needs to know of a configured tool. */
export class ToolSpec {
  readonly name: string;
  readonly isMock: boolean;
  readonly raises: boolean;
  /** Whether the real tool's body pauses for the user's approval. */
  readonly asks: boolean;
  /** The declared arguments, in order, each with its JSON Schema. */
  readonly arguments: ReadonlyMap<string, Fields>;
  readonly stateUpdates: ReadonlyMap<string, Source>;

  constructor(name: string, entry: ToolEntry) {
    this.name = name;
    this.isMock = entry.mode === "mock";
    this.raises = entry.on_error === "raise";
    this.asks = entry.asks ?? false;
    this.arguments = new Map(Object.entries(entry.input_schema?.properties ?? {}));
    this.stateUpdates = new Map(Object.entries(entry.state_updates ?? {}));
  }

  /** The state that a successful call writes. A key that neither the result nor an argument fills is left out. */
  updatesFrom(args: Json, result: Json): Fields {
    const fields = new Map([args, result].flatMap((part) => (isObject(part) ? Object.entries(part) : [])));
    const filled = [...this.stateUpdates]
      .map(([key, source]) => [key, typeof source === "string" ? fields.get(source) : source.value] as const)
      .filter(([, value]) => value !== undefined);
    // A copy, as the agent may change its state in place.
    return structuredClone(Object.fromEntries(filled));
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
