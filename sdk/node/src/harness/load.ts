/** Importing `simulate.mjs` behind the guard, the stubs and the loader, and checking what was loaded. */

import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { Config, Payload } from "../driving/turn.js";
import { guardEgress } from "../egress/index.js";
import { HarnessError } from "../errors.js";
import { isAnyHooked } from "../frameworks/index.js";
import { isCovered } from "../mocking/ledger.js";
import { field, isCallable, type Json } from "../values.js";
import { located, supervised, traceback } from "./crashes.js";
import { instrument } from "./instrument.js";
import { watchModelCalls } from "./model-calls.js";
import type { Load } from "./protocol.js";
import type { Runner } from "./runner.js";

export interface Harness {
  invokeAgent(payload: Payload, config: Config): unknown;
  reset?(slot: number, state: Json): unknown;
  readState?(slot: number): unknown;
}

export async function load(runner: Runner, request: Load): Promise<Harness> {
  const blocked = new Set<string>();
  instrument(runner, request);
  guardEgress(request.allow_hosts ?? [], (subject) => {
    if (!runner.attempt) blocked.add(subject);
    runner.notice("egress_blocked", subject);
  });
  // An agent with no framework may still import one for a helper.
  const isFrameworks = () => request.framework !== "none" && isAnyHooked();
  watchModelCalls(isFrameworks);

  const harness: unknown = await supervised(() => import(pathToFileURL(request.harness).href)).catch(
    (error: unknown) => {
      if (error instanceof HarnessError) throw error;
      console.error(traceback(error));
      throw new HarnessError("import_failed", located(error), importHint(error, [...blocked]));
    },
  );

  const needed = { invokeAgent: "payload, config", ...(request.needs_reset && { reset: "slot, state" }) };
  for (const [name, parameters] of Object.entries(needed)) {
    if (isCallable(field(harness, name))) continue;
    throw new HarnessError(
      "invalid_harness",
      `${basename(request.harness)} has no ${name}`,
      `Export \`${name}(${parameters})\` from it.`,
    );
  }
  // A factory or an MCP server may supply a framework's tools later, so those are proven when a model is told of them.
  if (!isFrameworks()) proveInterception(runner);
  return harness as Harness;
}

function proveInterception({ tools }: Runner): void {
  const missed = [...tools.values()].filter(({ name, isMock }) => isMock && !isCovered(name)).map(({ name }) => name);
  if (missed.length === 0) return;
  throw new HarnessError(
    "not_intercepted",
    `the real code of these mock tools could run, as no function of their name was loaded: ${missed.join(", ")}`,
    "Import each one's file in the harness. For a function under another name use `route`, for a library's `applyMocks`, " +
      "and for a tool with no function `tool`. If a framework runs them, name it as `agent.framework`.",
  );
}

function importHint(error: unknown, blocked: string[]): string | undefined {
  if (blocked.length > 0)
    return `It tried to reach ${blocked.join(", ")}. Put what connects under \`stubs.modules\` in plurai.config.yaml.`;
  const missing = /^Cannot find (?:package|module) '([^./][^']*)'/.exec(String(field(error, "message")))?.[1];
  return (
    missing && `Install ${missing}. If only production needs it, put it under \`stubs.modules\` in plurai.config.yaml.`
  );
}
