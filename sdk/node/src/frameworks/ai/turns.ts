import type { AgentOptions, Reply, Turn } from "../../driving/turn.js";
import { field, type Fields, isCallable, isObject, toText } from "../../values.js";
import { isApproval, question, refusal } from "../approvals.js";
import { unwatched } from "./bare-tools.js";

interface Agent {
  tools?: Record<string, Fields>;
  settings: Fields;
  generate(options: Fields): Promise<Result>;
}

interface Call {
  toolCallId: string;
  toolName: string;
  input: unknown;
}

type Content =
  | ({ type: "tool-call"; providerExecuted?: boolean } & Call)
  | { type: "tool-approval-request"; approvalId: string; toolCall: Call; isAutomatic?: boolean }
  | { type: "tool-result" | "tool-error"; toolCallId: string };

/** Of `generateText`, or with each member a promise, of `streamText`. */
interface Result {
  steps: Eventual<{ content: Content[] }[]>;
  text: Eventual<string>;
  output?: unknown;
  /** From version 7, in which `response` is only the last step's. */
  responseMessages?: Eventual<unknown[]>;
  response: Eventual<{ messages: unknown[] }>;
}

type Eventual<T> = T | PromiseLike<T>;

/** The calls that a run stopped at: some wait for approval, and a tool with no `execute` for its result. */
type Pending = (Call & { approvalId?: string })[];

export const isAgent = (value: unknown): value is Agent =>
  isCallable(field(value, "generate")) && isObject(field(value, "settings"));

// Not by reading them: each getter of a stream's result starts to consume it.
export const isResult = (value: unknown): value is Result =>
  isObject(value) && ["steps", "text", "response", "finishReason"].every((key) => key in value);

export async function drive(agent: Agent, turn: Turn, options: AgentOptions): Promise<Reply> {
  const chat = turn.keep("ai", () => ({ messages: [] as unknown[], pending: [] as Pending, context: turn.context }));
  chat.messages.push(chat.pending.length > 0 ? answers(chat.pending, turn.choice) : userMessage(turn));
  const request = { ...contextFor(agent, chat.context), ...options, messages: [...chat.messages] };
  const result = unwatched(await agent.generate(request));
  const reply = await replyIn(result, turn.isPipeline);
  chat.messages.push(...(reply.messages ?? []));
  chat.pending = await pendingIn(result);
  return { ...reply, messages: chat.messages };
}

export async function replyIn(result: Result, isPipeline: boolean): Promise<Reply> {
  const messages = (await result.responseMessages) ?? (await result.response).messages;
  const pending = await pendingIn(result);
  if (pending.length === 0) return isPipeline ? { messages, output: await outputOf(result) } : { messages };
  const calls = pending.map(({ toolName, input }) => ({ name: toolName, args: input }));
  return {
    messages,
    interrupt: pending.some(({ approvalId }) => approvalId) ? question(calls) : { tool_calls: calls },
  };
}

async function outputOf(result: Result): Promise<unknown> {
  try {
    return (await result.output) ?? (await result.text);
  } catch {
    return result.text; // The getter throws if the run did not end with an answer.
  }
}

async function pendingIn(result: Result): Promise<Pending> {
  const pending = new Map<string, Pending[number]>();
  for (const part of (await result.steps).at(-1)?.content ?? []) {
    if (part.type === "tool-call" && !part.providerExecuted) pending.set(part.toolCallId, part);
    else if (part.type === "tool-result" || part.type === "tool-error") pending.delete(part.toolCallId);
    else if (part.type === "tool-approval-request") {
      if (part.isAutomatic) pending.delete(part.toolCall.toolCallId);
      else pending.set(part.toolCall.toolCallId, { ...part.toolCall, approvalId: part.approvalId });
    }
  }
  return [...pending.values()];
}

function answers(pending: Pending, choice: unknown): Fields {
  const approved = isApproval(choice);
  const content = pending.map(({ approvalId, toolCallId, toolName }) =>
    approvalId
      ? { type: "tool-approval-response", approvalId, approved, ...(!approved && { reason: refusal(choice) }) }
      : { type: "tool-result", toolCallId, toolName, output: { type: "text", value: toText(choice) } },
  );
  return { role: "tool", content };
}

function userMessage({ text = "", attachments }: Turn): Fields {
  const files = attachments.map(({ url, filename }) =>
    filename
      ? { type: "file", data: url, filename, mediaType: /^data:([^;,]+)/.exec(url)?.[1] }
      : { type: "image", image: url },
  );
  return { role: "user", content: files.length > 0 ? [{ type: "text", text }, ...files] : text };
}

/** The scenario's context, wherever the agent declares that it takes one. */
function contextFor({ settings, tools = {} }: Agent, context: Fields): Fields {
  const takers = Object.keys(tools).filter((name) => tools[name]?.contextSchema);
  const toolsContext = {
    ...Object.fromEntries(takers.map((name) => [name, context])),
    ...(settings.toolsContext as Fields),
  };
  return { ...(settings.callOptionsSchema ? { options: context } : {}), ...(takers.length > 0 && { toolsContext }) };
}
