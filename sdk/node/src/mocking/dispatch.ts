/** One call of a tool, in any of the three modes. Every kind of tool goes through here. */

import { AsyncLocalStorage } from "node:async_hooks";
import { type Backend, backendFor, type Exchange, type Outcome, specOf, stop } from "../backend.js";
import { HarnessError, ToolError, unknownTools } from "../errors.js";
import { isApproval, question, refusal } from "../frameworks/approvals.js";
import type { ToolSpec } from "../spec.js";
import { field, type Fields, isError, isObject, isThenable, type Json, toJson } from "../values.js";

/** How one kind of tool takes arguments, and gives results. */
export interface ToolCall {
  /** By name, without the injected ones. */
  arguments(spec: ToolSpec): unknown;
  real(): unknown;
  /** Whether the real tool takes an argument of this name. */
  accepts?(name: string): boolean;
  /** The mock's result, as the real tool would have returned it. */
  present?(result: Json): unknown;
  presentError?(error: ToolError): unknown;
  /** Called before `present`. False if the call has no state within reach. */
  writeState?(updates: Fields): boolean;
  /** Absent where nothing can pause the agent. */
  pause?: Pause;
  /** The result in what the real tool returned. */
  observable?(returned: unknown): unknown;
  /** Whether the caller needs the result itself, and no promise of it. */
  isSync?: boolean;
}

/** How a mock asks for approval in place of the tool's body. */
export interface Pause {
  /** The user's answer. Until there is one, throws what pauses the framework, which then repeats the call. */
  ask(question: Fields): Promise<unknown>;
  presentRefusal(text: string): unknown;
}

/** The tool whose real code is running. One tool can be intercepted at several layers, and counts once. */
const running = new AsyncLocalStorage<ToolSpec>();

export const errorText = (error: ToolError): string => `Error: ${error.message}`;

/** A `writeState` for a framework that keeps its state in a context object. */
export function writingTo(context: unknown): (updates: Fields) => boolean {
  return (updates) => {
    if (isObject(context)) Object.assign(context, updates);
    return isObject(context);
  };
}

export function cannotPause(tool: string): never {
  const message = `${tool} has \`asks: true\`, but nothing can pause the agent where it was called`;
  const hint = "That takes a LangChain tool in a LangGraph graph. Otherwise, remove `asks`.";
  return stop(new HarnessError("attempt_failed", message, hint));
}

export function dispatch(name: string, call: ToolCall): unknown {
  const spec = specOf(name) ?? stop(unknownTools(name));
  if (running.getStore() === spec) return call.real();
  const dispatched = new Dispatch(spec, call);
  return spec.isMock ? dispatched.mock() : dispatched.real();
}

class Dispatch {
  readonly #spec: ToolSpec;
  readonly #call: ToolCall;
  readonly #backend: Backend;
  readonly #args: Json;

  constructor(spec: ToolSpec, call: ToolCall) {
    this.#spec = spec;
    this.#call = call;
    this.#backend = backendFor(`the tool ${spec.name}`);
    this.#args = toJson(call.arguments(spec) ?? {});
  }

  mock(): unknown {
    const { name, asks } = this.#spec;
    if (!asks) return this.#answer();
    const pause = this.#call.pause ?? cannotPause(name);
    return pause
      .ask(question([{ name, args: this.#args }]))
      .then((choice) => (isApproval(choice) ? this.#answer() : pause.presentRefusal(refusal(choice))));
  }

  #answer(): unknown {
    const exchange = this.#backend.call(this.#spec.name, this.#args);
    return after(exchange, this.#call.isSync, (outcome) => {
      this.#note(outcome);
      if (outcome instanceof ToolError) return this.#refuse(outcome);
      this.#updateState(outcome);
      return this.#call.present ? this.#call.present(outcome) : outcome;
    });
  }

  #updateState(result: Json): void {
    const updates = this.#spec.updatesFrom(this.#args, result);
    const written = Object.keys(updates).length > 0 && this.#call.writeState?.(updates) ? updates : {};
    for (const key of this.#spec.stateUpdates.keys()) {
      if (!Object.hasOwn(written, key)) this.#backend.notice("state_not_written", `${this.#spec.name}.${key}`);
    }
  }

  real(): unknown {
    const succeeded = (returned: unknown, isSync?: boolean) => {
      const result = this.#call.observable ? this.#call.observable(returned) : returned;
      return this.#observe(toJson(result), isSync, () => returned);
    };
    const failed = (error: unknown, isSync?: boolean) => {
      const rethrow = () => {
        throw error;
      };
      // LangGraph pauses by throwing, and runs the tool again later.
      return field(error, "is_bubble_up") ? rethrow() : this.#observe(asToolError(error), isSync, rethrow);
    };
    let returned: unknown;
    try {
      returned = running.run(this.#spec, () => this.#call.real());
    } catch (error) {
      return failed(error, this.#call.isSync);
    }
    return isThenable(returned)
      ? Promise.resolve(returned).then(succeeded, failed)
      : succeeded(returned, this.#call.isSync);
  }

  #observe(outcome: Outcome, isSync: boolean | undefined, finish: () => unknown): unknown {
    this.#note(outcome);
    return after(this.#backend.observe(this.#spec.name, this.#args, outcome), isSync, finish);
  }

  #refuse(error: ToolError): unknown {
    if (error.code === "invalid_arguments") this.#stopIfConfigLacksArgument(error);
    if (this.#spec.raises) throw error;
    return this.#call.presentError ? this.#call.presentError(error) : errorText(error);
  }

  /** The agent is not to blame for passing an argument that the real tool takes. */
  #stopIfConfigLacksArgument(refusal: ToolError): void {
    const { name: tool, arguments: declared } = this.#spec;
    for (const name of isObject(this.#args) ? Object.keys(this.#args) : []) {
      if (declared.has(name) || !this.#call.accepts?.(name) || !refusal.message.includes(`\`${name}\``)) continue;
      const message = `${tool} takes the argument \`${name}\`, which its descriptor lacks`;
      stop(new HarnessError("attempt_failed", message, `Declare it under \`tools.${tool}.descriptor\`.`));
    }
  }

  #note(outcome: Outcome): void {
    // A copy, as the agent may change what it is given.
    const result = outcome instanceof ToolError ? errorText(outcome) : structuredClone(outcome);
    this.#backend.trail.push({ tool: this.#spec.name, args: this.#args, result });
  }
}

function after<T>(exchange: Exchange<T>, isSync: boolean | undefined, finish: (answer: T) => unknown): unknown {
  return isSync && exchange.now ? finish(exchange.now()) : exchange.later().then(finish);
}

function asToolError(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  return isError(error)
    ? new ToolError(error.name, error.message || error.name)
    : new ToolError("Error", String(error));
}
