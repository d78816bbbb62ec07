/** The runner, as the backend of tool calls. */

import type { Attempt, Backend, Exchange, Notice, Outcome, TrailEntry } from "../backend.js";
import { HarnessError, ServiceError, ToolError } from "../errors.js";
import { ToolSpec } from "../spec.js";
import { traceHeaders } from "../tracing.js";
import type { Json } from "../values.js";
import type { Channel } from "./channel.js";
import type { Answer, Begin, Load, Message } from "./protocol.js";

export class Runner implements Backend {
  readonly tools: ReadonlyMap<string, ToolSpec>;
  attempt: Attempt | undefined;
  trail: TrailEntry[] = [];
  readonly #channel: Channel;
  readonly #noticed = new Set<string>();

  constructor(channel: Channel, tools: Load["tools"]) {
    this.#channel = channel;
    this.tools = new Map(Object.entries(tools).map(([name, entry]) => [name, new ToolSpec(name, entry)]));
  }

  begin({ context, session: { url, token } }: Begin): void {
    this.attempt = { context: context ?? {}, session: { url, token }, kept: new Map() };
    this.#noticed.clear();
  }

  notice(kind: Notice, subject: string): void {
    if (this.#noticed.has(`${kind} ${subject}`)) return;
    this.#noticed.add(`${kind} ${subject}`);
    this.#channel.send({ type: "notice", kind, subject });
  }

  call(tool: string, args: Json): Exchange<Outcome> {
    if (!this.attempt) {
      const message = `the mock tool ${tool} was called while the agent was being imported, before any session exists`;
      this.stop(new HarnessError("import_failed", message, "Import that part of the agent in `invokeAgent`."));
    }
    return this.#ask({ type: "call", tool, args });
  }

  observe(tool: string, args: Json, outcome: Outcome): Exchange<unknown> {
    if (!this.attempt) return { now: () => null, later: () => Promise.resolve(null) };
    const told =
      outcome instanceof ToolError ? { error: { code: outcome.code, message: outcome.message } } : { result: outcome };
    return this.#ask({ type: "observed", tool, args, ...told });
  }

  stop({ kind, message, hint }: HarnessError): never {
    this.#channel.halt({ type: "problem", kind, message, hint });
  }

  #ask(message: Message): Exchange<Outcome> {
    return this.#channel.ask({ ...message, traceparent: traceHeaders().traceparent }, outcomeIn);
  }
}

function outcomeIn({ failure, error, result = null }: Answer): Outcome {
  if (typeof failure === "string") throw new ServiceError("service_failed", failure);
  return error ? new ToolError(error.code, error.message) : result;
}
