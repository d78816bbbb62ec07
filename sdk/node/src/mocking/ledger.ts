/** What is known to be intercepted. The proofs, before the first turn and at each model call, read it. */

import { EventEmitter } from "node:events";
import { specOf } from "../backend.js";
import type { Habits } from "../loader/habits.js";
import { folded } from "../spec.js";
import type { WrapOptions } from "./functions.js";

export interface Route {
  tool: string;
  options: WrapOptions;
}

const covered = new Set<string>();
const byHand = new Set<string>();
const held = new Set<string>();
const habits: Habits[] = [];
const routes = new Map<string, Route>();

/** Emits `route` with a function's name, which the loader must instrument from then on. */
export const changes = new EventEmitter<{ route: [name: string] }>();

export const cover = (tool: string): void => void covered.add(folded(tool));
export const isCovered = (tool: string): boolean => covered.has(folded(tool));

export function coverByHand(tool: string): void {
  cover(tool);
  byHand.add(folded(tool));
}

/** Notes a framework's tool, whose calls that framework's hooks see. */
export const hold = (tool: string): void => void held.add(folded(specOf(tool)?.name ?? tool));
export const isHeld = (tool: string): boolean => held.has(folded(tool));

export const noteHabits = (ofModule: Habits): void => void habits.push(ofModule);

/** Whether the agent's loop acts on the tool's calls, with neither a tool object nor a function of its name. */
export const isBypassed = (tool: string): boolean =>
  !byHand.has(folded(tool)) &&
  habits.some(({ readsCalls }) => readsCalls) &&
  habits.some(({ singledOut, passesArguments }) => passesArguments || singledOut.includes(tool)) &&
  !habits.some(({ invokesTools, used }) => invokesTools || used.includes(tool));

export function addRoute(functionName: string, route: Route): void {
  byHand.add(folded(route.tool));
  routes.set(folded(functionName), route);
  changes.emit("route", functionName);
}

/** The tool that a function of this name is. */
export const routeOf = (functionName: string): Route =>
  routes.get(folded(functionName)) ?? { tool: functionName, options: {} };
