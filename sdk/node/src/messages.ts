/** One form for the chat messages of LangChain, the AI SDK, OpenAI and Anthropic. */

import { field, isCallable, isObject, listed } from "./values.js";

export interface ChatMessage {
  role: string;
  text: string;
  id: unknown;
  usage: Usage | undefined;
}

export interface Usage {
  model: string;
  input_tokens: number;
  output_tokens: number;
}

const ROLES: Record<string, string> = { ai: "assistant", model: "assistant", human: "user" };
const CHAT_ROLES: unknown[] = ["system", "developer", "user", "assistant", "tool"];
const TEXT_PARTS: unknown[] = ["text", "output_text", "input_text", "refusal"];

export const isChatMessage = (value: unknown): boolean => CHAT_ROLES.includes(roleOf(value));
export const isChat = (value: unknown): value is unknown[] => Array.isArray(value) && value.some(isChatMessage);

export function readMessage(message: unknown): ChatMessage {
  if (typeof message === "string") return readMessage({ role: "assistant", content: message });
  if (Array.isArray(message)) return readMessage({ role: message[0] as unknown, content: message[1] as unknown });
  const role = roleOf(message);
  if (!role) throw new TypeError("something without a role is not a message");
  const parts = listed(field(message, "content", "parts", "refusal"));
  const metadata = field(message, "response_metadata");
  const counts = field(message, "usage_metadata", "usage");
  return {
    role: parts.some((part) => field(part, "type") === "tool_result") ? "tool" : role,
    text: parts.map(textOf).join(""),
    id: field(message, "id"),
    usage: counts ? usageEntry(counts, field(metadata, "model_name", "model") ?? field(message, "model")) : undefined,
  };
}

export function usageEntry(counts: unknown, model: unknown): Usage {
  const count = (...names: string[]) => Math.trunc(Number(field(counts, ...names))) || 0;
  return {
    model: String(model ?? "unknown"),
    input_tokens: count("input_tokens", "inputTokens", "prompt_tokens", "promptTokenCount"),
    output_tokens: count("output_tokens", "outputTokens", "completion_tokens", "candidatesTokenCount"),
  };
}

function roleOf(message: unknown): string | undefined {
  const role = isObject(message) && isCallable(message.getType) ? message.getType() : field(message, "role", "type");
  return typeof role === "string" ? (ROLES[role] ?? role) : undefined;
}

function textOf(part: unknown): string {
  if (typeof part === "string") return part;
  return TEXT_PARTS.includes(field(part, "type")) ? String(field(part, "text", "refusal") ?? "") : "";
}
