/** Watching the agent's calls of its model. Every client library makes them with `fetch`. */

import { setTimeout as sleep } from "node:timers/promises";
import { specOf, stop } from "../backend.js";
import { unknownTools } from "../errors.js";
import { type Usage, usageEntry } from "../messages.js";
import { namesOf, offeredIn, refuseUnproven, unproven } from "../mocking/proof.js";
import { around } from "../patching.js";
import { field, isObject, listed, parsed } from "../values.js";

const MODEL_PATH = /\/(?:completions|responses|messages)$|:(?:streamG|g)enerateContent$/;
/** Ollama's, Cohere's, Bedrock's and the AI Gateway's, whose tokens are not counted. */
const OTHER_MODEL_PATH = /\/(?:chat|generate|converse|language-model)$/;
const SAID = /"(?:content|text|delta|response|arguments|partial_json)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")/g;
/** Anthropic and Gemini give a structured answer as an object, and not as text. */
const STRUCTURED = /"(?:input|args)"\s*:\s*\{[^}]*/g;
const CHOICE = /(?:^|["'<>:])\s*([\w.-]+)(?=[ \t]*(?:$|["'<>([]))/gm;
// For a stream that the agent left unfinished.
const LONGEST_WAIT_MS = 500;

const counted: Promise<Usage | undefined>[] = [];

export function watchModelCalls(isFrameworks: () => boolean): void {
  around(globalThis, "fetch", async (fetch, resource, init) => {
    const path = String(field(resource, "url") ?? resource).replace(/\?.*/, "");
    const isCounted = MODEL_PATH.test(path);
    const missed = unproven();
    if (!isCounted && missed.length === 0) return fetch(resource, init);
    const body = await bodyOf(resource, init);
    const offered = offeredIn(parsed(body));
    if (isCounted && !isFrameworks()) refuseUnknownTools(offered);
    // At any path, as a provider or a gateway may have its own.
    refuseUnproven(namesOf(offered));
    const response = (await fetch(resource, init)) as Response;
    if (!isCounted && !OTHER_MODEL_PATH.test(path)) return response;
    // A prompt or a schema may describe tools too. Then the answer is held back until it has been read.
    const described = missed.filter((name) => body.includes(name));
    if (described.length > 0) refuseUnproven(chosenIn(await response.clone().text(), described));
    if (isCounted && response.ok)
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
function refuseUnknownTools(offered: unknown[]): void {
  const own = offered.filter((tool) =>
    [undefined, "function", "custom"].includes(field(tool, "type") as string | undefined),
  );
  const unknown = namesOf(own).filter((name) => !specOf(name));
  if (unknown.length > 0) stop(unknownTools(...unknown));
}

async function bodyOf(resource: unknown, init: unknown): Promise<string> {
  const body = field(init, "body");
  if (body === undefined && resource instanceof Request) return resource.clone().text();
  return body instanceof Uint8Array ? Buffer.from(body).toString() : typeof body === "string" ? body : "";
}

/** The names that an answer chooses, as in `{"action": "get_user"}` or `Action: get_user`, and not in prose. */
function chosenIn(answer: string, names: string[]): string[] {
  // A stream may cut a name anywhere.
  const pieces = Array.from(answer.matchAll(SAID), ([, text]) => String(parsed(text)));
  const texts = [pieces.join(""), ...pieces, ...(answer.match(STRUCTURED) ?? [])];
  const chosen = new Set(texts.flatMap((text) => Array.from(text.matchAll(CHOICE), ([, name]) => name)));
  return names.filter((name) => chosen.has(name));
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
