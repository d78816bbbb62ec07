/** Finding the reply in what an agent's own function returned. */

import { frameworks } from "../frameworks/index.js";
import { isChat, isChatMessage, readMessage } from "../messages.js";
import { field, isAsyncIterable, isObject, listed, pick, toText } from "../values.js";
import type { Reply } from "./turn.js";

const TEXT_KEYS = ["output", "reply", "answer", "response", "result", "content", "text", "message"];
const PASSED_KEYS = ["interrupt", "__interrupt__", "render_actions", "renderActions"];

export async function replyIn(returned: unknown, isPipeline: boolean): Promise<Reply> {
  for (const framework of frameworks) {
    const reply = framework.replyIn?.(returned, isPipeline);
    if (reply) return reply;
  }
  return isAsyncIterable(returned) ? { output: await joined(returned) } : replyInValue(returned, isPipeline);
}

export function replyInValue(returned: unknown, isPipeline: boolean): Reply {
  const message = field(firstChoice(returned), "message") ?? returned;
  if (isChatMessage(message)) return { output: readMessage(message).text };
  if (isChat(returned)) return { messages: returned };
  const text = field(returned, "output_text");
  if (typeof text === "string") return { output: text };
  if (isPipeline) return { output: returned };

  if (isObject(returned)) {
    const passed = pick(returned, PASSED_KEYS);
    const output = TEXT_KEYS.map((key) => returned[key]).find((value) => typeof value === "string");
    const messages = [returned.messages, returned.history].find(isChat);
    if (output !== undefined || messages || Object.keys(passed).length > 0) return { ...passed, output, messages };
  }
  return { output: toText(returned ?? "") };
}

const firstChoice = (completion: unknown) => listed(field(completion, "choices"))[0];

/** The text of a stream of texts, of bytes, or of a chat model's chunks. */
async function joined(stream: AsyncIterable<unknown>): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const piece of stream) {
    const content = field(field(firstChoice(piece), "delta") ?? piece, "content") ?? piece;
    if (content instanceof Uint8Array) text += decoder.decode(content, { stream: true });
    else if (typeof content === "string") text += content;
  }
  return text;
}
