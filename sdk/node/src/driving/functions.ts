/** Running an agent through its own entry point: a function, in any framework or none. */

import { toolTrail } from "../backend.js";
import { isChatMessage, readMessage } from "../messages.js";
import { defaultOf } from "../values.js";
import { replyIn } from "./returns.js";
import { type Config, type Payload, type Reply, Turn } from "./turn.js";

export interface FunctionOptions {
  /** Whether the function takes the user's words, or the whole chat so far. By default the words. */
  takes?: "message" | "messages";
  /** What the chat begins with, such as a system message. */
  start?: readonly unknown[];
}

export async function runFunction(
  fn: (input: never) => unknown,
  payload: Payload,
  config: Config,
  { takes = "message", start = [] }: FunctionOptions = {},
): Promise<Reply> {
  const turn = new Turn(payload, config);
  const call = async (input: unknown) => replyIn(await defaultOf(fn)(input as never), turn.isPipeline);
  const reply = takes === "message" ? await call(payload.input ?? turn.text ?? "") : await chat(call, turn, start);
  return { tool_trail: toolTrail(), ...reply };
}

async function chat(call: (input: unknown) => Promise<Reply>, turn: Turn, start: readonly unknown[]): Promise<Reply> {
  const kept = turn.keep("chat", () => ({ history: [...start] }));
  const before = [...kept.history, ...turn.said];
  const given = [...before];
  const reply = await call(given);
  // The function may extend the list that it was given, return a new one or only the new messages, or do none of these.
  const added = given.filter((message) => !before.includes(message));
  const returned = reply.messages ?? [];
  if (returned.some((message) => roleOf(message) === "user")) {
    kept.history = asked(returned) < asked(before) ? [...kept.history, ...returned] : returned;
  } else {
    kept.history = [...given, ...(added.length > 0 ? [] : returned)];
  }
  if (typeof reply.output === "string" && reply.output && roleOf(kept.history.at(-1)) !== "assistant") {
    kept.history.push({ role: "assistant", content: reply.output });
  }
  // What a function adds beside the reply that it returns is its own working.
  const isSilent = !reply.output && returned.length === 0;
  return isSilent ? { ...reply, messages: added } : reply;
}

const roleOf = (message: unknown) => (isChatMessage(message) ? readMessage(message).role : undefined);
const asked = (messages: unknown[]) => messages.filter((message) => roleOf(message) === "user").length;
