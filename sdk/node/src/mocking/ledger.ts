/** What is known to be intercepted. The proof before the first turn reads it. */

import { EventEmitter } from "node:events";
import { folded } from "../spec.js";
import type { WrapOptions } from "./functions.js";

export interface Route {
  tool: string;
  options: WrapOptions;
}

const covered = new Set<string>();
const routes = new Map<string, Route>();

/** Emits `route` with a function's name, which the loader must instrument from then on. */
export const changes = new EventEmitter<{ route: [name: string] }>();

export const cover = (tool: string): void => void covered.add(folded(tool));
export const isCovered = (tool: string): boolean => covered.has(folded(tool));

export function addRoute(functionName: string, route: Route): void {
  routes.set(folded(functionName), route);
  changes.emit("route", functionName);
}

/** The tool that a function of this name is. */
export const routeOf = (functionName: string): Route =>
  routes.get(folded(functionName)) ?? { tool: functionName, options: {} };
