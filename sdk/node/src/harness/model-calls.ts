/** Watching the agent's calls of its model. Every client library makes them with `fetch`. */

import { setTimeout as sleep } from "node:timers/promises";
import { specOf, stop } from "../backend.js";
import { unknownTools } from "../errors.js";
import { type Usage, usageEntry } from "../messages.js";
import { around } from "../patching.js";
import { field, isObject, listed, parsed } from "../values.js";

const MODEL_PATH = /\/(?:completions|responses|messages)$|:(?:streamG|g)enerateContent$/;
// For a stream that the agent left unfinished.
const LONGEST_WAIT_MS = 500;

const counted: Promise<Usage | undefined>[] = [];

export function watchModelCalls(isFrameworks: () => boolean): void {
  around(globalThis, "fetch", async (fetch, resource, init) => {
    const path = String(field(resource, "url") ?? resource).replace(/\?.*/, "");
    if (!MODEL_PATH.test(path)) return fetch(resource, init);
    if (!isFrameworks()) refuseUnknownTools(parsed(field(init, "body")));
    const response = (await fetch(resource, init)) as Response;
    if (response.ok)
      counted.push(
        response
          .clone()
          .text()
          .then(usageIn, () => undefined),
      );
    return response;
  });
}

/** An entry for each model call since this was last asked. */
export async function takeUsage(): Promise<Usage[]> {
  if (counted.length === 0) return [];
  const deadline = sleep(LONGEST_WAIT_MS, undefined);
  const entries = await Promise.all(counted.splice(0).map((entry) => Promise.race([entry, deadline])));
  return entries.filter((entry) => entry !== undefined);
}

/** With no framework, only the model's list of tools shows which functions the agent would dispatch to. */
function refuseUnknownTools(request: unknown): void {
  const offered = listed(field(request, "tools")).flatMap(
    (tool) => field(tool, "functionDeclarations", "function") ?? tool,
  );
  const own = offered.filter((tool) =>
    [undefined, "function", "custom"].includes(field(tool, "type") as string | undefined),
  );
  const unknown = own
    .map((tool) => field(tool, "name"))
    .filter((name): name is string => typeof name === "string" && !specOf(name));
  if (unknown.length > 0) stop(unknownTools(...unknown));
}

/** A stream gives its counts in several events. */
function usageIn(body: string): Usage | undefined {
  const whole = parsed(body);
  const events = isObject(whole)
    ? listed(whole)
    : Array.from(body.matchAll(/^data:(.*usage.*)$/gm), (match) => parsed(match[1]));
  let total: Usage | undefined;
  for (const event of events.map((outer) => field(outer, "response", "message") ?? outer)) {
    const counts = field(event, "usage", "usageMetadata");
    if (!counts) continue;
    const { model, input_tokens, output_tokens } = usageEntry(
      counts,
      total?.model ?? field(event, "model", "modelVersion"),
    );
    total = {
      model,
      input_tokens: input_tokens || (total?.input_tokens ?? 0),
      output_tokens: output_tokens || (total?.output_tokens ?? 0),
    };
  }
  return total;
}
