// LangGraph.js and LangChain, beyond what the samples show.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CANCELLED, desk, drivingAgent, drivingFunction, scenario, TOOLS } from "./support/desk.js";

const SET_UP = `
  import { RunnableLambda } from "@langchain/core/runnables";
  import { tool } from "@langchain/core/tools";
  import { Annotation, END, interrupt, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
  import { createReactAgent, ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
  import { ChatOpenAI } from "@langchain/openai";
  import { z } from "zod";
  import { query } from "../src/database.ts";
  import { tools } from "../src/tools.ts";
  const llm = new ChatOpenAI({ model: "gpt-4o-mini" });`;

test("at a breakpoint, only a clear approval runs the calls", async (t) => {
  const setUp = `${SET_UP}\nconst agent = createReactAgent({ llm, tools, interruptBefore: ["tools"] });`;
  const { project } = await desk(t, "langgraph", drivingAgent(setUp));

  const run = await project.run([
    scenario("yes", ["Cancel o_1", "Yes, please!"], ["cancelled"], CANCELLED),
    scenario("no", ["Cancel o_1", "reject", "Thanks"], ["did not approve", "welcome"]),
  ]);

  const [{ interrupt }] = (await run.assertPassed().attempt("no")).transcript;
  assert.deepEqual(interrupt.tool_calls, [{ name: "cancel_order", args: { order_id: "o_1", reason: "late" } }]);
});

test("a breakpoint in a subgraph is answered there", async (t) => {
  const setUp = `${SET_UP}
    const inner = createReactAgent({ llm, tools, interruptBefore: ["tools"] });
    const agent = new StateGraph(MessagesAnnotation).addNode("desk", inner).addEdge(START, "desk").compile();`;
  const { project } = await desk(t, "langgraph", drivingAgent(setUp));

  const run = await project.run([
    scenario("yes", ["Cancel o_1", "approve"], ["cancelled"], CANCELLED),
    scenario("no", ["Cancel o_1", "reject"], ["did not approve"]),
  ]);

  run.assertPassed();
});

test("an uncompiled graph gets the context once, and a mock's state_updates", async (t) => {
  const setUp = `${SET_UP}
    const ui = Annotation({ reducer: (a, b) => a.concat(b), default: () => [] });
    const agent = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, status: Annotation(), ui }))
      .addNode("think", async ({ messages, status }, { context }) => ({
        messages: await llm.invoke([["system", context.customer_id + " " + status], ...messages]),
        ui: { type: "ui", id: String(messages.length), name: "badge", props: { status } },
      }))
      .addNode("tools", new ToolNode(tools))
      .addEdge(START, "think").addConditionalEdges("think", toolsCondition).addEdge("tools", "think");`;
  const tools = { get_order: { ...TOOLS.get_order, state_updates: { status: "status" } } };
  const { project, model } = await desk(t, "langgraph", drivingAgent(setUp), { tools });

  const run = await project.run([
    { id: "state", turns: ["Check o_1", "Thanks"], context: { customer_id: "c_7", status: "unknown" } },
  ]);

  const { transcript } = await run.assertPassed().attempt("state");
  assert.deepEqual(
    model.requests.map(({ messages }) => messages[0].text),
    ["c_7 unknown", "c_7 placed", "c_7 placed"],
  );
  assert.deepEqual(transcript[1].rendered, [{ name: "badge", args: { status: "placed" } }]);
});

test("state comes from a fixed value, the result or else an argument, and the rest is a finding", async (t) => {
  const setUp = `${SET_UP}
    const keys = { done: Annotation(), status: Annotation(), why: Annotation(), fee: Annotation() };
    const agent = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, ...keys }))
      .addNode("think", async ({ messages, ...state }) => ({
        messages: await llm.invoke([["system", JSON.stringify(state)], ...messages]),
      }))
      .addNode("tools", new ToolNode(tools))
      .addEdge(START, "think").addConditionalEdges("think", toolsCondition).addEdge("tools", "think");`;
  const state_updates = { done: { value: false }, status: "status", why: "reason", fee: "fee" };
  const tools = { cancel_order: { ...TOOLS.cancel_order, state_updates } };
  const { project, model } = await desk(t, "langgraph", drivingAgent(setUp), { tools });

  const run = await project.run([scenario("state", ["Cancel o_1"], ["cancelled"], CANCELLED)]);

  const skipped = run.assertPassed().report.findings.filter(({ kind }) => kind === "state_not_written");
  const state = JSON.parse(model.requests.at(-1).messages[0].text);
  assert.deepEqual(state, { done: false, status: "cancelled", why: "late" });
  assert.deepEqual(
    skipped.map(({ message }) => /cancel_order\.\w+/.exec(message)[0]),
    ["cancel_order.fee"],
  );
});

test("a mock asks as its body would, and only an approval calls it", async (t) => {
  const setUp = `${SET_UP}\nconst agent = createReactAgent({ llm, tools });`;
  const tools = { cancel_order: { ...TOOLS.cancel_order, asks: true } };
  const { project } = await desk(t, "langgraph", drivingAgent(setUp), { tools });

  const run = await project.run([
    scenario("yes", ["Cancel o_1", "Yes, please!"], ["cancelled"], CANCELLED),
    scenario("no", ["Cancel o_1", "reject"], ["did not approve"]),
  ]);

  const { transcript, journal } = await run.assertPassed().attempt("no");
  const tool_calls = [{ name: "cancel_order", args: { order_id: "o_1", reason: "late" } }];
  assert.deepEqual([transcript[0].interrupt, journal], [{ choices: ["approve", "reject"], tool_calls }, []]);
});

test("a state with no messages, and a real tool that pauses", async (t) => {
  const setUp = `${SET_UP}
    const fee = tool(() => interrupt("How heavy?") * 2, { name: "shipping_fee", schema: z.object({}) });
    const agent = new StateGraph(Annotation.Root({ question: Annotation(), answer: Annotation() }))
      .addNode("price", async ({ question }) => ({ answer: question + " " + (await fee.invoke({})) }))
      .addEdge(START, "price").addEdge("price", END).compile();`;
  const { project } = await desk(t, "langgraph", drivingAgent(setUp, `{ message: "question", reply: "answer" }`), {
    tools: { shipping_fee: { mode: "real" } },
  });

  const run = await project.run([scenario("pause", ["Fee", "3"], ["Fee 6"])]);

  const { transcript, journal } = await run.assertPassed().attempt("pause");
  assert.deepEqual([transcript[0].interrupt, journal.map(({ result }) => result)], ["How heavy?", [6]]);
});

test("each kind of LangChain tool gives its kind of result", async (t) => {
  const setUp = `${SET_UP}
    const fields = { name: "get_order", description: "", schema: z.object({ order_id: z.string() }) };
    const toolCall = (order_id) => ({ type: "tool_call", id: "1", name: "get_order", args: { order_id } });
    async function fn() {
      const failed = await tools[0].invoke(toolCall("o_9"));
      return [
        (await tool(query, { name: "get_order" }).invoke("o_1")).status,
        (await tool(query, { ...fields, responseFormat: "content_and_artifact" }).invoke(toolCall("o_2"))).artifact.status,
        (await RunnableLambda.from(query).asTool(fields).invoke({ order_id: "o_1" })).order_id,
        failed.status,
        failed.content,
      ].join(" | ");
    }`;
  const { project } = await desk(t, "langgraph", drivingFunction(setUp));

  const run = await project.run([scenario("kinds", ["Go"], [])]);

  assert.deepEqual((await run.assertPassed().attempt("kinds")).transcript[0].replies, [
    "placed | shipped | o_1 | error | Error: no such order",
  ]);
});

test("a function that returns a graph's state keeps its history", async (t) => {
  const setUp = `${SET_UP}\nconst graph = createReactAgent({ llm, tools });\nconst fn = (messages) => graph.invoke({ messages });`;
  const { project, model } = await desk(t, "langgraph", drivingFunction(setUp, "messages"));

  const run = await project.run([scenario("state", ["Check o_1", "Thanks"], ["placed"])]);

  assert.deepEqual((await run.assertPassed().attempt("state")).transcript[1].replies, ["You are welcome."]);
  assert.equal(model.requests.at(-1).messages.length, 5);
});
