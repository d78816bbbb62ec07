/** Puts the loader between Node and the agent's modules. */

import { registerHooks } from "node:module";
import { changes } from "../mocking/ledger.js";
import { completeRequire, hooksFor } from "./hooks.js";
import type { Binding, Intrinsics, Plan } from "./plan.js";

export function installLoader(plan: Plan, intrinsics: Intrinsics): void {
  for (const [name, value] of Object.entries(intrinsics)) {
    Object.defineProperty(globalThis, Symbol.for(`mockyard.${name}`), { value });
  }
  changes.on("route", (name) => plan.functions.push(name));
  registerHooks(hooksFor(plan));
  completeRequire(plan);
}

/** Replaces a binding's value, for the module itself and for its importers. False if there is nothing of its name. */
export function replaceBinding(
  { name, variable, exports }: Binding,
  replacement: (value: unknown) => unknown,
): boolean {
  const exported: unknown = exports && Reflect.get(exports, name);
  const value = variable ? variable.value : exported;
  if (value === undefined) return false;
  const next = replacement(value);
  variable?.set(next);
  if (exports && exported === value) Reflect.set(exports, name, next);
  return true;
}
