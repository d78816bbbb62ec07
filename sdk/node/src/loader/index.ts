/** Puts the loader between Node and the agent's modules. */

import { register } from "node:module";
import { MessageChannel } from "node:worker_threads";
import { changes } from "../mocking/ledger.js";
import { drained } from "../ports.js";
import type { HookData } from "./import-hooks.js";
import type { Binding, Intrinsics, Plan } from "./plan.js";
import { hookRequire } from "./require-hooks.js";

export function installLoader(plan: Plan, intrinsics: Intrinsics): void {
  for (const [name, value] of Object.entries(intrinsics)) {
    Object.defineProperty(globalThis, Symbol.for(`mockyard.${name}`), { value });
  }
  const { port1: ours, port2: port } = new MessageChannel();
  changes.on("route", (name) => {
    plan.functions.push(name);
    ours.postMessage(name);
  });
  register<HookData>("./import-hooks.js", import.meta.url, { data: { plan, port }, transferList: [port] });
  const imported = new Set<string>();
  hookRequire(plan, intrinsics, (file) => {
    for (const path of drained(ours)) imported.add(path);
    return imported.has(file);
  });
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
