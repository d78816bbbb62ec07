/** Where a graph has stopped, and how a user's answer moves it on. */

import { field, type Fields, isPlain, listed } from "../../values.js";
import { isApproval, type PendingCall, question, refusal } from "../approvals.js";
import type { Graph, Snapshot } from "./module.js";

export const messagesIn = (state: Snapshot): unknown[] => listed(state.values.messages);
export const firstInterrupt = (state: Snapshot) => state.tasks.flatMap((task) => task.interrupts)[0];

/** The calls that LangChain's `humanInTheLoopMiddleware` asks about, together or one by one. */
function reviewedCalls(value: unknown): PendingCall[] {
  if (field(value, "type") === "tool_approval") return [value as PendingCall];
  return field(value, "reviewConfigs") ? (listed(field(value, "actionRequests")) as PendingCall[]) : [];
}

/** The reply's `interrupt`, for an `interrupt(value)`. One that asks nothing is pending all the same. */
export function asked(value: unknown): unknown {
  const calls = reviewedCalls(value);
  return calls.length > 0 ? question(calls) : (value ?? {});
}

/** What resumes an interrupt. That middleware takes nothing but a decision for each call. */
export function answerTo(value: unknown, choice: unknown): unknown {
  const calls = reviewedCalls(value);
  if (calls.length === 0 || isPlain(choice)) return choice;
  const decision = isApproval(choice) ? { type: "approve" } : { type: "reject", message: refusal(choice) };
  return calls[0] === value ? decision : { decisions: calls.map(() => decision) };
}

/** A stop at `interruptBefore` or `interruptAfter`. It asks nothing, and any resumption runs the next node. */
export class Breakpoint {
  readonly #graph: Graph;
  readonly state: Snapshot;

  /** The innermost one, as a paused subgraph has not yet handed its messages to its parent. */
  static of(graph: Graph, state: Snapshot): Breakpoint {
    const task = state.tasks.find((candidate) => candidate.state?.next?.length);
    const inner = task && new Map(graph.getSubgraphs()).get(task.name);
    return inner ? Breakpoint.of(inner, task.state as Snapshot) : new Breakpoint(graph, state);
  }

  private constructor(graph: Graph, state: Snapshot) {
    this.#graph = graph;
    this.state = state;
  }

  get pendingCalls(): (PendingCall & { id: string })[] {
    const messages = messagesIn(this.state);
    const index = messages.findLastIndex((message) => !field(message, "tool_call_id"));
    const answered = messages.slice(index + 1).map((message) => field(message, "tool_call_id"));
    const calls = listed(field(messages[index], "tool_calls")) as (PendingCall & { id: string })[];
    return calls.filter(({ id }) => !answered.includes(id));
  }

  get question(): Fields {
    return this.pendingCalls.length > 0 ? question(this.pendingCalls) : { before: this.state.next };
  }

  refusals(choice: unknown): Fields[] {
    return this.pendingCalls.map(({ id, name }) => ({
      role: "tool",
      name,
      tool_call_id: id,
      content: refusal(choice),
      status: "error",
    }));
  }

  /** The node that would run the pending calls. Writing refusals in its name makes the graph skip it. */
  get toolNode(): string | undefined {
    const wanted = this.pendingCalls.map(({ name }) => name);
    const { next } = this.state;
    const holdsTool = (node: string) =>
      this.#graph.nodes[node]?.bound?.tools?.some(({ name }) => wanted.includes(name));
    return (
      [...next, ...Object.keys(this.#graph.nodes)].find(holdsTool) ?? next.find((node) => /tool/i.test(node)) ?? next[0]
    );
  }
}
