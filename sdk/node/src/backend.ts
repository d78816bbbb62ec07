/** Who answers tool calls: the runner, or a session made active with `using`. */

import { AsyncLocalStorage } from "node:async_hooks";
import { HarnessError, type ToolError } from "./errors.js";
import { spelling, type ToolSpec } from "./spec.js";
import type { Fields, Json } from "./values.js";

export type Outcome = Json | ToolError;
export type Notice = "egress_blocked" | "stub_used" | "state_not_written";

/** Where a session is, and the token that can call its tools. */
export interface SessionAddress {
  url: string;
  token: string;
}

export interface TrailEntry {
  tool: string;
  args: Json;
  result: Json;
}

export interface Attempt {
  readonly context: Fields;
  readonly session: SessionAddress;
  /** What lasts as long as the attempt, such as a conversation. */
  readonly kept: Map<unknown, unknown>;
}

/** One exchange with the service, for a caller that can wait and for one that cannot. */
export interface Exchange<T> {
  later(): Promise<T>;
  /** Absent where the thread cannot be blocked for the answer. */
  now?(): T;
}

export interface Backend {
  readonly tools: ReadonlyMap<string, ToolSpec>;
  /** Absent while the agent is being imported. */
  readonly attempt: Attempt | undefined;
  /** This turn's dispatches. */
  readonly trail: TrailEntry[];
  call(tool: string, args: Json): Exchange<Outcome>;
  observe(tool: string, args: Json, outcome: Outcome): Exchange<unknown>;
  notice(kind: Notice, subject: string): void;
  stop(problem: HarnessError): never;
}

let runner: Backend | undefined;
export const entered = new AsyncLocalStorage<Backend>();

/** Called once, in a process that `mockyard run` started. */
export function setRunner(backend: Backend): void {
  runner = backend;
}

export const current = (): Backend | undefined => runner ?? entered.getStore();

/** Ends the run, in a way that no `catch` in the agent can undo. Without a runner, throws. */
export function stop(problem: HarnessError): never {
  if (runner) runner.stop(problem);
  throw problem;
}

export function backendFor(purpose: string): Backend {
  const hint = "Run the agent with `mockyard run`, or inside `using(session, …)`.";
  return current() ?? stop(new HarnessError("invalid_harness", `${purpose} needs an active session`, hint));
}

export function attemptFor(purpose: string): Attempt {
  const message = `${purpose} was called during the import, before there is a scenario`;
  const hint = "Call it in `invokeAgent`, or in code that it calls.";
  return backendFor(purpose).attempt ?? stop(new HarnessError("invalid_harness", message, hint));
}

/** The configured tool of this name, in any spelling. */
export function specOf(name: string): ToolSpec | undefined {
  const { tools } = backendFor(`the tool ${name}`);
  return tools.get(name) ?? tools.get(spelling(name, tools.keys()) ?? name);
}

/** The scenario's `context`, such as the signed-in user. */
export const getSimulationContext = (): Fields => structuredClone(attemptFor("getSimulationContext()").context);

/** The attempt's session, for an agent that calls its tools over HTTP or MCP. */
export const getSession = (): SessionAddress => ({ ...attemptFor("getSession()").session });

/** This turn's dispatches, in the order in which they finished. */
export const toolTrail = (): TrailEntry[] => [...backendFor("toolTrail()").trail];
