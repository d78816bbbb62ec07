/** Turning what `invokeAgent` returned into the protocol's `reply`. */

import type { Payload } from "../driving/turn.js";
import { HarnessError } from "../errors.js";
import { isChatMessage, readMessage, type Usage, usageEntry } from "../messages.js";
import { field, type Fields, isObject, type Json, listed, parsed, toJson, toText } from "../values.js";
import { History } from "./history.js";

const CONTENT_KEYS = ["messages", "output", "interrupt", "__interrupt__"];

/** One attempt's replies. */
export class Conversation {
  readonly #isDialog: boolean;
  readonly #history = new History();
  #isInterrupted = false;

  constructor(isDialog: boolean) {
    this.#isDialog = isDialog;
  }

  /** What `invokeAgent` gets. Words that follow an interrupt answer it, unless the turn has a choice. */
  payload(sent: Payload): Payload {
    return this.#isInterrupted && "message" in sent ? { interrupt_choice: sent.message, ...sent } : { ...sent };
  }

  /** `metered` is what the turn's model calls were seen to use. */
  reply(payload: Payload, value: unknown, metered: Usage[]): Fields {
    const returned = asFields(value);
    const isResuming = this.#isInterrupted || "interrupt_choice" in payload;
    const fresh = this.#history.newIn(
      listed(returned.messages).map(readMessage),
      isResuming ? undefined : payload.message,
    );
    const said = fresh.filter(({ role }) => role === "assistant");
    const replies = said.map(({ text }) => text).filter((text) => text.trim());

    const output = toJson(this.#isDialog || "output" in returned ? returned.output : replies.at(-1));
    if (this.#isDialog && typeof output === "string" && output.trim() && !replies.includes(output))
      replies.push(output);

    const interrupt = interruptIn(returned);
    this.#isInterrupted = interrupt !== null;
    const stated = listed(returned.usage).map((entry) => usageEntry(entry, field(entry, "model")));
    return {
      replies,
      output,
      interrupt,
      render_actions: listed(field(returned, "render_actions", "renderActions")).map(renderAction),
      tool_trail: listed(field(returned, "tool_trail", "toolTrail")).map(trailEntry),
      usage: [stated, metered].find((entries) => entries.length > 0) ?? said.flatMap(({ usage }) => usage ?? []),
    };
  }
}

function asFields(returned: unknown): Fields {
  if (typeof returned === "string") return { output: returned };
  if (isObject(returned) && CONTENT_KEYS.some((key) => key in returned)) return returned;
  const messages = listed(returned);
  if (messages.length > 0 && messages.every(isChatMessage)) return { messages };
  const what = isObject(returned) ? `an object with the keys [${Object.keys(returned).join(", ")}]` : String(returned);
  const hint = "Return a string, or an object with `messages` or `output`.";
  throw new HarnessError("attempt_failed", `invokeAgent returned ${what}, which is not a reply`, hint);
}

function interruptIn({ interrupt, __interrupt__: fromGraph }: Fields): Json {
  if (interrupt !== undefined && interrupt !== null && interrupt !== false) return toJson(interrupt);
  const [first] = listed(fromGraph);
  // One that asks nothing is pending all the same.
  return first === undefined ? null : toJson(field(first, "value") ?? {});
}

function renderAction(action: unknown): Fields {
  const fields = typeof action === "string" ? { name: action } : toJson(action);
  const key = ["name", "action", "type"].find((candidate) => field(fields, candidate) !== undefined);
  if (!key) throw new TypeError(`a render action has no name: ${toText(fields)}`);
  const { [key]: name, ...rest } = fields as Fields;
  return { name: String(name), args: rest.args ?? rest };
}

function trailEntry(entry: unknown): Fields {
  const tool = typeof entry === "string" ? entry : field(entry, "tool", "name");
  if (tool === undefined) throw new TypeError(`an entry of tool_trail names no tool: ${toText(entry)}`);
  return {
    tool: String(tool),
    args: toJson(parsed(field(entry, "args", "arguments")) ?? {}),
    result: toJson(field(entry, "result")),
  };
}
