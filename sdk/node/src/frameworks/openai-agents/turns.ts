import type { AgentOptions, Reply, Turn } from "../../driving/turn.js";
import { type Fields, isObject, parsed, toText } from "../../values.js";
import { isApproval, question, refusal } from "../approvals.js";
import { moduleBeside } from "../framework.js";

interface Approval {
  rawItem: { name: string; arguments?: string };
}

interface Result {
  history: unknown[];
  finalOutput: unknown;
  lastAgent: unknown;
  interruptions: Approval[];
  state: { approve(call: Approval): void; reject(call: Approval, options: { message: string }): void };
  /** Of a streamed run. */
  completed?: Promise<void>;
}

type Run = (agent: unknown, input: unknown, options: Fields) => Promise<Result>;

export const isResult = (value: unknown): value is Result =>
  isObject(value) && ["finalOutput", "newItems", "history"].every((key) => key in value);

/** `file` defines the agent's class, and so names the build whose runner and model provider it needs. */
export async function drive(
  file: string,
  agent: unknown,
  turn: Turn,
  { context, ...options }: AgentOptions,
): Promise<Reply> {
  const { run } = await moduleBeside<{ run: Run }>(file, "run");
  const chat = turn.keep("openai-agents", () => ({
    context: context ?? turn.context,
    last: undefined as Result | undefined,
  }));
  const { last } = chat;
  if (last?.interruptions.length) {
    chat.last = await run(agent, answered(last, turn.choice), options);
  } else {
    // After a handoff, the conversation stays with the agent that took it.
    chat.last = await run(last?.lastAgent ?? agent, [...(last?.history ?? []), userMessage(turn)], {
      ...options,
      context: chat.context,
    });
  }
  return replyIn(chat.last, turn.isPipeline);
}

export async function replyIn(result: Result, isPipeline: boolean): Promise<Reply> {
  await result.completed;
  const { history: messages, interruptions } = result;
  if (interruptions.length > 0) {
    return {
      messages,
      interrupt: question(
        interruptions.map(({ rawItem }) => ({ name: rawItem.name, args: parsed(rawItem.arguments) })),
      ),
    };
  }
  // A structured answer is among the messages already, as JSON. A tool's result that ends the run is not.
  const output = result.finalOutput;
  return { messages, output: isPipeline || isObject(output) ? output : toText(output ?? "") };
}

function answered({ state, interruptions }: Result, choice: unknown): Result["state"] {
  for (const call of interruptions) {
    if (isApproval(choice)) state.approve(call);
    else state.reject(call, { message: refusal(choice) });
  }
  return state;
}

function userMessage({ text = "", attachments }: Turn): Fields {
  const files = attachments.map(({ url, filename }) =>
    filename ? { type: "input_file", file: url, filename } : { type: "input_image", image: url },
  );
  return { role: "user", content: files.length > 0 ? [{ type: "input_text", text }, ...files] : text };
}
