/** Interception by hand, for what the loader cannot see: a library's function, or one under another name. */

import { backendFor } from "../backend.js";
import { HarnessError } from "../errors.js";
import { spelling } from "../spec.js";
import { type Callable, isCallable, type Json } from "../values.js";
import { dispatch } from "./dispatch.js";
import { intercepted, onlyMakesTool, type WrapOptions } from "./functions.js";
import { addRoute, coverByHand } from "./ledger.js";

export type { WrapOptions };

/** `fn` as the tool `name`, which by default is its own name. Only calls of what is returned are intercepted. */
export function mockWrap<F extends (...args: never[]) => unknown>(fn: F, name = fn.name, options: WrapOptions = {}): F {
  if (!name)
    throw new HarnessError(
      "invalid_harness",
      "mockWrap was given a function with no name",
      "Pass the tool's name too.",
    );
  coverByHand(name);
  return intercepted(name, fn as unknown as Callable, options) as unknown as F;
}

/**
 * Intercepts, in place, the functions and methods of `holder` that are named like tools, and returns those tools' names.
 * `tools` is by default the config's.
 */
export function applyMocks(
  holder: object,
  tools: Iterable<string> = backendFor("applyMocks()").tools.keys(),
): string[] {
  const names = [...tools];
  return [...keysOf(holder)].flatMap((key) => {
    const name = spelling(key, names);
    const value: unknown = name && Reflect.get(holder, key);
    if (!name || !isCallable(value) || onlyMakesTool(value)) return [];
    replace(holder, key, name, {});
    return [name];
  });
}

/**
 * Makes a function under another name the tool `name`. The target is `[holder, key]`, or a name,
 * which stands for each function so called in the project's files that are imported from now on.
 */
export function route(name: string, target: string | [holder: object, key: string], options: WrapOptions = {}): void {
  if (typeof target === "string") addRoute(target, { tool: name, options });
  else replace(...target, name, options);
}

/** Declares a mock tool that has no function, and returns one that calls it. */
export function tool<Result = Json>(name: string): (args?: object) => Promise<Result> {
  coverByHand(name);
  const real = () => {
    throw new HarnessError("invalid_harness", `${name} has no code to run`, "Give it `mode: mock`.");
  };
  return async (args) => (await dispatch(name, { arguments: () => args, real })) as Result;
}

function replace(holder: object, key: string, name: string, options: WrapOptions): void {
  const value: unknown = Reflect.get(holder, key);
  if (!isCallable(value))
    throw new HarnessError("invalid_harness", `${key} is not a function, so it cannot be the tool ${name}`);
  if (!Reflect.set(holder, key, mockWrap(value, name, options))) {
    const hint =
      "The project's own functions are intercepted by name, and `route` gives one another. For a library's, use `mockWrap`.";
    throw new HarnessError("not_intercepted", `${key} is read-only, as a module's exports are`, hint);
  }
}

function keysOf(holder: object | null): Set<string> {
  if (holder === null || holder === Object.prototype || holder === Function.prototype) return new Set();
  return new Set(Object.getOwnPropertyNames(holder)).union(keysOf(Object.getPrototypeOf(holder) as object | null));
}
