/** One turn of a conversation with a compiled graph. */

import { replyInValue } from "../../driving/returns.js";
import type { AgentOptions, Reply, Turn } from "../../driving/turn.js";
import { field, type Fields, isPlain, listed, pick } from "../../values.js";
import { isApproval } from "../approvals.js";
import type { Graph, LangGraph, Snapshot } from "./module.js";
import { answerTo, asked, Breakpoint, firstInterrupt, messagesIn } from "./pauses.js";

interface Driven {
  module: LangGraph;
  graph: Graph;
  /** What is invoked: the graph, or its wrapper. */
  entry: Pick<Graph, "invoke">;
}

/** The graphs whose store is ours, and so is replaced for each attempt. */
const storeless = new WeakSet<Graph>();

export async function drive(
  { module, graph, entry }: Driven,
  turn: Turn,
  { state, message, reply, ...options }: AgentOptions,
): Promise<Reply> {
  // The agent's own checkpointer may be a database, or left to a LangGraph server.
  graph.checkpointer = turn.keep("checkpointer", () => new module.MemorySaver());
  if (!graph.store) storeless.add(graph);
  if (storeless.has(graph)) graph.store = turn.keep("store", () => new module.InMemoryStore());

  const snapshot = () => graph.getState(turn.config, { subgraphs: true });
  const before = await snapshot();
  const input =
    before.next.length > 0 || firstInterrupt(before)
      ? await resumption(module, graph, before, turn)
      : opening(graph, before, turn, state, message);
  const configurable = { ...turn.config.configurable, ...(options.configurable as Fields) };
  const output = await entry.invoke(input, { context: turn.context, ...options, configurable });
  const after = await snapshot();
  return { ...replyOf(graph, after, turn, output, reply), render_actions: newUi(before, after) };
}

function opening(
  graph: Graph,
  before: Snapshot,
  turn: Turn,
  state: Fields | undefined,
  key: string | undefined,
): unknown {
  // Only at the start: later, it would undo what the graph has written.
  const isFirst = !field(before.config.configurable, "checkpoint_id");
  const given = { ...(isFirst && pick(turn.context, Object.keys(graph.channels))), ...state };
  const { input } = turn.payload;
  if (isPlain(input)) return { ...given, ...input };
  if (key) return { ...given, [key]: turn.text ?? "" };
  const channel = graph.channels.messages;
  if (turn.isPipeline && !channel) return input;
  // Without a reducer, a new list replaces the old.
  return { ...given, messages: [...(channel?.lc_graph_name === "LastValue" ? messagesIn(before) : []), ...turn.said] };
}

async function resumption({ Command }: LangGraph, graph: Graph, before: Snapshot, turn: Turn): Promise<unknown> {
  const interrupt = firstInterrupt(before);
  // By id, as others may be pending too.
  if (interrupt?.id) return new Command({ resume: { [interrupt.id]: answerTo(interrupt.value, turn.choice) } });
  const stop = Breakpoint.of(graph, before);
  if (stop.pendingCalls.length === 0) {
    if (turn.said.length > 0 && graph.channels.messages)
      await graph.updateState(stop.state.config, { messages: turn.said });
  } else if (!isApproval(turn.choice)) {
    await graph.updateState(stop.state.config, { messages: stop.refusals(turn.choice) }, stop.toolNode);
  }
  return null;
}

function replyOf(graph: Graph, after: Snapshot, turn: Turn, output: unknown, key: string | undefined): Reply {
  const stop = Breakpoint.of(graph, after);
  const messages = messagesIn(messagesIn(stop.state).length > 0 ? stop.state : after);
  const interrupt = firstInterrupt(after);
  if (interrupt?.id) return { messages, interrupt: asked(interrupt.value) };
  if (after.next.length > 0) return { messages, interrupt: stop.question };
  if (key) return replyInValue(after.values[key], turn.isPipeline);
  return turn.isPipeline ? { messages, output: field(output, "structuredResponse") ?? output } : { messages };
}

/** LangGraph's generative UI keeps `{type: "ui", id, name, props}` under the state's `ui`. */
function newUi(before: Snapshot, after: Snapshot): Fields[] {
  const shown = listed(before.values.ui).map((entry) => field(entry, "id"));
  const fresh = listed(after.values.ui).filter(
    (entry) => field(entry, "type") === "ui" && !shown.includes(field(entry, "id")),
  );
  return fresh.map((entry) => ({ name: field(entry, "name"), args: field(entry, "props") ?? {} }));
}
