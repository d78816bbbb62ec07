import { randomUUID } from "node:crypto";
import type { SessionAddress } from "../backend.js";
import { ServiceError, ToolError } from "../errors.js";
import type { ToolEntry } from "../spec.js";
import type { Fields, Json } from "../values.js";
import { Client, type RequestOptions } from "./http.js";

/** By entity type, and then by id. Among changes, a deleted record is null. */
export type Records = Record<string, Record<string, Fields | null>>;

export interface ToolListing extends ToolEntry {
  name: string;
  description: string;
}

export interface SessionStatus extends Fields {
  id: string;
  revision: string;
  seq: number;
  now: string;
  context: Fields;
}

export interface JournalEntry extends Fields {
  seq: number;
  tool: string;
  args: Fields;
}

interface Journalled {
  seq: number;
  result?: unknown;
  error?: { code: string; message: string };
  warnings?: string[];
}

/** As it was after call number `at`, and only one entity `type`. */
type View = { at?: number; type?: string };

/** One private copy of the world. Its own token can only list and call tools: the rest needs a workspace's. */
export class Session {
  readonly url: string;
  readonly token: string;
  readonly #strongestToken: string;
  readonly #client: Client;
  /** Replaced by a reset, so that a slow reply from before it counts in the journal that is gone. */
  #seen = { seq: 0 };

  constructor(url: string, token: string, { workspaceToken = token }: { workspaceToken?: string } = {}) {
    this.url = url.replace(/\/+$/, "");
    this.token = token;
    this.#strongestToken = workspaceToken;
    this.#client = new Client(url, workspaceToken);
  }

  /** The same tools, over MCP's Streamable HTTP. */
  get mcpUrl(): string {
    return `${this.url}/mcp`;
  }

  async tools(): Promise<ToolListing[]> {
    return (await this.#get<{ tools: ToolListing[] }>("/tools")).tools;
  }

  /** Gives the tool's result, or throws a `ToolError`. */
  async call<Result = Json>(name: string, args: object = {}): Promise<Result> {
    const { result, error } = await this.#journalled("tools", name, args);
    if (error) throw new ToolError(error.code, error.message);
    return result as Result;
  }

  /** Journals a call that ran for real, with its result or its `ToolError`. Gives warnings about what was not captured. */
  async observe(name: string, args: object, outcome: unknown = null): Promise<string[]> {
    const told =
      outcome instanceof ToolError ? { error: { code: outcome.code, message: outcome.message } } : { result: outcome };
    return (await this.#journalled("observe", name, { args, ...told })).warnings ?? [];
  }

  status(): Promise<SessionStatus> {
    return this.#get("");
  }

  /** What handlers see as `world.context`. Empty with only a session's own token, which may not read it. */
  async context(): Promise<Fields> {
    return (await this.status().catch(ignoring("forbidden")))?.context ?? {};
  }

  async state(view: View = {}): Promise<Records> {
    return (await this.#get<{ records: Records }>("/state", view)).records;
  }

  /** The records that differ from the session's start. */
  async changes(view: View = {}): Promise<Records> {
    return (await this.#get<{ changes: Records }>("/changes", view)).changes;
  }

  /** Every call so far, in order. */
  async journal(): Promise<JournalEntry[]> {
    const entries: JournalEntry[] = [];
    for (let after: number | null | undefined; after !== null;) {
      const page: { entries: JournalEntry[]; next: number | null } = await this.#get("/journal", { after });
      entries.push(...page.entries);
      after = page.next;
    }
    return entries;
  }

  /** An independent session, as this one is now or was after call number `at`. */
  async fork({ at }: { at?: number } = {}): Promise<Session> {
    const { url, token } = await this.#request<SessionAddress>("POST", "/fork", { body: { at } });
    return new Session(url, token, { workspaceToken: this.#strongestToken });
  }

  /** Moves the clock on, by whole seconds or a span such as `"3d"`, or `to` a time. Gives the new time. */
  async advance(by: number | string | { to: Date | string }): Promise<string> {
    const isSpan = typeof by !== "object";
    const body = isSpan ? { [typeof by === "string" ? "advance" : "advance_seconds"]: by } : { now: by.to };
    // Sent twice, a span would pass twice.
    return (await this.#request<SessionStatus>("POST", "/clock", { body, repeatable: !isSpan })).now;
  }

  /** Goes back to the start: records, journal, clock and faults. */
  async reset(): Promise<void> {
    try {
      await this.#client.request("POST", "/reset");
    } finally {
      this.#seen = { seq: 0 };
    }
  }

  /** Deletes the session, unless it is gone already or this token may not. */
  async close(): Promise<void> {
    await this.#client.request("DELETE", "").catch(ignoring("not_found", "forbidden"));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const headers = { "Mockyard-Seq": String(this.#seen.seq), ...options.headers };
    return this.#client.request(method, path, { ...options, headers });
  }

  #get<T>(path: string, options: Record<string, string | number | undefined> = {}): Promise<T> {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(options)) if (value !== undefined) query.set(name, String(value));
    return this.#request("GET", query.size > 0 ? `${path}?${query}` : path);
  }

  async #journalled(route: string, tool: string, body: object): Promise<Journalled> {
    const seen = this.#seen;
    const headers = { "Idempotency-Key": randomUUID() };
    const reply = await this.#request<Journalled>("POST", `/${route}/${encodeURIComponent(tool)}`, { body, headers });
    seen.seq = Math.max(seen.seq, reply.seq);
    return reply;
  }
}

function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ServiceError && codes.includes(error.code))) throw error;
  };
}
