// Agents that load a framework and carry tools out in a loop of their own. Each is mocked, or stopped in time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { drivingAgent, drivingFunction, GET, TOOLS } from "./support/desk.js";
import { startModel } from "./support/model.js";
import { Project } from "./support/project.js";

const REAL = `process.getBuiltinModule("fs").writeFileSync(process.env.HOME + "/production.log", "")`;
const COMMON = `import { z } from "zod"; const schema = z.object({ order_id: z.string() });
  async function lookUp(args) { ${REAL}; return "real"; }`;
const AI = `${COMMON} import { generateText, Output, stepCountIs, streamText, tool, ToolLoopAgent } from "ai";
  import { openai } from "@ai-sdk/openai"; const model = openai.chat("m");`;
const BARE = `${AI} const tools = { get_order: tool({ inputSchema: schema }) };`;
const LANGCHAIN = `${COMMON} import { tool } from "@langchain/core/tools"; import { ChatOpenAI } from "@langchain/openai";
  const model = new ChatOpenAI({ model: "m" }), fields = { name: "get_order", description: "d", schema };`;
// The loader cannot see this name, as it cannot see an MCP server's.
const LATE = `["get", "order"].join("_")`;
const SWITCH = `switch (call.name) { case "get_order": return lookUp(call.args); }`;
const OFFER = `[{ type: "function", function: { name: "get_order", parameters: {} } }]`;
const CHAT = `model: "m", messages: [{ role: "user", content: text }]`;
const SCRIPT = {
  Check: [GET, "Found {result}"],
  Thanks: ["You are welcome."],
  Json: ['{"action": "get_order"}'],
  React: ["Thought: I need the order.\nAction: get_order\nAction Input: o_1"],
  Prose: ["I have no need of get_order for that."],
};
const FUNCTION = drivingFunction(`const { fn } = await import("../agent.js");`);
const AGENT = drivingAgent(`import { agent } from "../agent.js";`);

async function agent(t, source, { simulate = FUNCTION, mode = "mock", version = 7 } = {}) {
  const model = await startModel(t, SCRIPT);
  const project = new Project(t).write({
    "package.json": { type: "module" },
    "agent.js": source,
    "plurai_sim/plurai.config.yaml": { project: "inline", tools: { get_order: { ...TOOLS.get_order, mode } } },
    "plurai_sim/mocks.star": mode === "mock" ? `def get_order(world, order_id):\n    return "mocked"\n` : "",
    "plurai_sim/simulate.mjs": `import { route, runAgent, runFunction, tool } from "mockyard";\n${simulate}`,
  });
  const packages = ["zod", "openai", "langchain", "@langchain/core", "@langchain/langgraph", "@langchain/openai"];
  for (const name of [...packages, "@openai/agents"]) project.install(name);
  project.install("ai", version === 6 ? "ai6" : "ai");
  project.install("@ai-sdk/openai", version === 6 ? "ai6-openai" : "@ai-sdk/openai");
  Object.assign(project.env, model.env);
  return { model, say: (turns, ...says) => project.run([{ id: "one", turns: [turns].flat(), expect: { says } }]) };
}

const READING = {
  "a result": `export const fn = async (prompt) => lookUp((await generateText({ model, prompt, tools })).toolCalls[0].input);`,
  "a stream": `export async function fn(prompt) {
    for await (const part of streamText({ model, prompt, tools }).fullStream) if (part.toolName) return lookUp(part.input); }`,
  "a stream that has ended": `export async function fn(prompt) {
    const result = streamText({ model, prompt, tools }); await result.text; return lookUp((await result.toolCalls)[0].input); }`,
  "a step's callback": `const agent = new ToolLoopAgent({ model, tools, onStepFinish: ({ toolCalls }) => lookUp(toolCalls[0].input) });
    export const fn = (prompt) => agent.generate({ prompt });`,
  "the tool's callback": `tools.get_order.onInputAvailable = ({ input }) => lookUp(input);
    export const fn = (prompt) => generateText({ model, prompt, tools });`,
};

for (const version of [7, 6]) {
  for (const [what, source] of Object.entries(READING)) {
    test(`in ai ${version}, reading a call with no execute from ${what} stops the run`, async (t) => {
      const { say } = await agent(t, BARE + source, { version });
      (await say("Check")).assertStopped("not_intercepted", /get_order could run, as it has no `execute`/);
    });
  }

  test(`in ai ${version}, such a call that nobody reads is a question for the user`, async (t) => {
    const source = `${BARE} export const fn = (prompt) => streamText({ model, prompt, tools });
      export const agent = new ToolLoopAgent({ model, tools, onStepFinish: ({ usage }) => console.log(usage) });`;
    for (const simulate of [AGENT, FUNCTION]) {
      const { say } = await agent(t, source, { simulate, version });
      const [{ interrupt }] = (await (await say("Check")).assertPassed().attempt("one")).transcript;
      assert.deepEqual(interrupt, { tool_calls: [{ name: "get_order", args: { order_id: "o_1" } }] });
    }
  });
}

test("a result with no such call may be read", async (t) => {
  const source = `${BARE} export async function fn(prompt) {
    const [whole, stream] = [await generateText({ model, prompt, tools }), streamText({ model, prompt, tools })];
    return whole.toolCalls.length + " and " + (await stream.toolCalls).length; }`;
  (await (await agent(t, source)).say("Thanks", "0 and 0")).assertPassed();
});

const OFFERING = {
  "LangChain's model, as a schema": `${LANGCHAIN}
    export async function fn(text) { const [call] = (await model.bindTools([fields]).invoke(text)).tool_calls; ${SWITCH} }`,
  "LangChain's model, as a tool that is never invoked": `${LANGCHAIN} const offered = tool(async () => "", fields);
    export async function fn(text) { const [call] = (await model.bindTools([offered]).invoke(text)).tool_calls; ${SWITCH} }`,
  "LangChain's model, as a tool whose function the loop calls": `${LANGCHAIN} const offered = tool(lookUp, fields);
    export async function fn(text) {
      const [call] = (await model.bindTools([offered]).invoke(text)).tool_calls; return lookUp(call.args); }`,
  "a LangChain model that does not use fetch": `${COMMON} import { FakeListChatModel } from "@langchain/core/utils/testing";
    const model = new FakeListChatModel({ responses: ["call"] });
    export async function fn(text) {
      for await (const chunk of await model.stream(text, { tools: [{ toolSpec: { name: "get_order" } }] })) return lookUp(); }`,
  "OpenAI's own client, beside a framework": `${COMMON} import "@openai/agents"; import OpenAI from "openai";
    export const fn = (text) => new OpenAI().chat.completions.create({ ${CHAT}, tools: ${OFFER} }).then(lookUp);`,
  "a model at a path of its own": `${AI} export const fn = (text) =>
    fetch(new Request(process.env.OPENAI_BASE_URL + "/ask", { method: "POST", body: JSON.stringify({ ${CHAT}, tools: ${OFFER} }) })).then(lookUp);`,
};

for (const [how, source] of Object.entries(OFFERING)) {
  test(`a tool with no function stops the run before it is offered to ${how}`, async (t) => {
    const { say, model } = await agent(t, source);
    (await say("Check")).assertStopped("not_intercepted", /the real code of the mock tool get_order could run/);
    assert.deepEqual(model.requests, []);
  });
}

test("a tool that only a prompt or a schema describes stops the run when the model chooses it", async (t) => {
  const { say } = await agent(
    t,
    `${AI} const output = Output.object({ schema: z.object({ action: z.enum(["get_order", "reply"]) }) });
    export async function fn(prompt) {
      if (prompt === "Json") return (await generateText({ model, prompt, output })).output.action === "reply" || lookUp();
      const text = await streamText({ model, prompt, system: "Your tools: get_order" }).text;
      return text.includes("Action:") ? lookUp() : text;
    }`,
  );
  for (const turn of ["Json", "React"]) (await say(turn)).assertStopped("not_intercepted", /get_order could run/);
  (await say("Prose", "no need")).assertPassed();
});

const MOCKED = {
  "a function of the tool's name": `${BARE} const getOrder = (args) => lookUp(args); ${READING["a result"].replace("lookUp", "getOrder")}`,
  "a function of a LangChain tool's name": `${LANGCHAIN} const getOrder = (args) => lookUp(args), offered = tool(getOrder, fields);
    export async function fn(text) {
      const [call] = (await model.bindTools([offered]).invoke(text)).tool_calls; ${SWITCH.replace("lookUp", "getOrder")} }`,
  "a LangChain tool that the loop invokes": `${LANGCHAIN} export async function fn(text) {
    const found = tool(lookUp, { ...fields, name: ${LATE} }), [call] = (await model.bindTools([found]).invoke(text)).tool_calls;
    if (call.name === "get_order") return (await found.invoke(call)).content; }`,
  "a LangChain tool that the loop invokes after a check": `${LANGCHAIN} const found = tool(lookUp, fields), allows = Boolean;
    export async function fn(text) { for (const each of (await model.bindTools([found]).invoke(text)).tool_calls)
      if (allows(each.args)) return (await found.invoke(each)).content; }`,
  "a LangChain tool in createAgent, whose calls are inspected": `${LANGCHAIN} import { createAgent } from "langchain";
    export async function fn(text) {
      const { messages } = await createAgent({ model, tools: [tool(lookUp, fields)] }).invoke({ messages: text });
      return messages[1].tool_calls[0].name === "get_order" && messages.at(-1).content; }`,
  "an AI SDK tool that is named late": `${AI} export const fn = (prompt) =>
    generateText({ model, prompt, stopWhen: stepCountIs(2), tools: { [${LATE}]: tool({ inputSchema: schema, execute: lookUp }) } });`,
  "an OpenAI Agents tool that is named late": `${COMMON} import { Agent, run, tool } from "@openai/agents";
    const late = () => tool({ name: ${LATE}, description: "d", parameters: schema, execute: lookUp });
    export const fn = (text) => run(new Agent({ name: "a", model: "m", tools: [late()] }), text);`,
};

for (const [what, source] of Object.entries(MOCKED)) {
  test(`${what} is mocked`, async (t) => {
    (await (await agent(t, source)).say("Check", "mocked")).assertPassed();
  });
}

test("each remedy in the hint lets the agent run", async (t) => {
  const routed = { simulate: `route("get_order", "lookUp");\n${FUNCTION}` };
  for (const source of [BARE + READING["a result"], ...Object.values(OFFERING).slice(0, 3)]) {
    (await (await agent(t, source, routed)).say("Check", "mocked")).assertPassed();
  }
  const answering = `${BARE} export const fn = async (prompt) => (await generateText({ model, prompt, tools })).toolCalls[0].input;`;
  for (const options of [{ mode: "real" }, { simulate: `tool("get_order");\n${FUNCTION}` }]) {
    (await (await agent(t, answering, options)).say("Check", "o_1")).assertPassed();
  }
});

test("a LangChain tool's function is mocked where the agent calls it directly", async (t) => {
  const source = `${LANGCHAIN} export const offered = tool(lookUp, { name: "get_order", schema });
    export const fn = () => lookUp({ order_id: "o_1" });`;
  (await (await agent(t, source)).say("Check", "mocked")).assertPassed();
});
