/** Stopping the run before the agent's own code can act on a call of a mock tool that nothing intercepts. */

import { backendFor, specOf, stop } from "../backend.js";
import { carriedOutInline } from "../errors.js";
import { field, listed } from "../values.js";
import { isCovered, isHeld } from "./ledger.js";

/** The mock tools that have neither a function nor a framework's tool so far. */
export function unproven(): string[] {
  const mocks = [...backendFor("a model call").tools.values()].filter(({ isMock }) => isMock);
  return mocks.map(({ name }) => name).filter((name) => !isCovered(name) && !isHeld(name));
}

/** The tools in a request to a model, in any provider's form. */
export function offeredIn(request: unknown): unknown[] {
  const tools = field(request, "tools", "functions") ?? field(field(request, "toolConfig"), "tools");
  return listed(tools).flatMap((tool) => field(tool, "functionDeclarations", "function", "toolSpec", "custom") ?? tool);
}

export const namesOf = (tools: unknown[]): string[] =>
  tools.map((tool) => field(tool, "name")).filter((name) => typeof name === "string");

/** The config's names for the mock tools among these. */
export const mocksAmong = (names: string[]): string[] =>
  names.flatMap((name) => specOf(name) ?? []).flatMap((spec) => (spec.isMock ? spec.name : []));

export function refuseUnproven(names: string[]): void {
  const missed = unproven();
  const refused = mocksAmong(names).filter((name) => missed.includes(name));
  if (refused.length > 0) stop(carriedOutInline(refused, "no function or framework tool of its name is loaded"));
}
