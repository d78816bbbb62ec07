import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { Annotation, Command, END, interrupt, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { tools } from "./tools.js";

const State = Annotation.Root({ ...MessagesAnnotation.spec, customer_id: Annotation<string> });
type State = typeof State.State;

const model = new ChatOpenAI({ model: "gpt-4o-mini" }).bindTools(tools);
const callsIn = (state: State) => (state.messages.at(-1) as AIMessage).tool_calls ?? [];

async function think(state: State) {
  const system = { role: "system", content: `You look after the orders of customer ${state.customer_id}.` };
  return { messages: [await model.invoke([system, ...state.messages])] };
}

function review(state: State) {
  const calls = callsIn(state);
  const isSafe = calls.every((call) => call.name !== "cancel_order");
  if (isSafe || interrupt({ question: "Cancel it?", choices: ["approve", "reject"] }) === "approve") {
    return new Command({ goto: "tools" });
  }
  const messages = calls.map((call) => new ToolMessage("The user did not approve.", call.id ?? ""));
  return new Command({ goto: "think", update: { messages } });
}

export const graph = new StateGraph(State)
  .addNode("think", think)
  .addNode("review", review, { ends: ["tools", "think"] })
  .addNode("tools", new ToolNode(tools))
  .addEdge(START, "think")
  .addConditionalEdges("think", (state) => (callsIn(state).length ? "review" : END))
  .addEdge("tools", "think")
  .compile();
