// Ways of writing an agent that the samples lack. In none may a mock tool's real code run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { GET, TOOLS } from "./support/desk.js";
import { startModel } from "./support/model.js";
import { Project } from "./support/project.js";

const REAL = `process.getBuiltinModule("fs").writeFileSync(process.env.HOME + "/production.log", "")`;
const BODY = `async (args) => { ${REAL}; return "real"; }`;
const SCHEMA = "z.object({ order_id: z.string() })";
const ANSWER = `"Found " + JSON.stringify(await getOrder({ order_id: "o_1" }))`;
const PLAIN = `import { getOrder } from "./orders.js"; export default async (text) => ${ANSWER};`;
const AI = `import { z } from "zod"; import { generateText, stepCountIs, tool, ToolLoopAgent } from "ai";
  import { openai } from "@ai-sdk/openai"; const model = openai.chat("m");`;
const TOOL = `tool({ inputSchema: ${SCHEMA}, execute: ${BODY} })`;
const LANGCHAIN = `import { z } from "zod"; import { tool } from "@langchain/core/tools";
  import { ChatOpenAI } from "@langchain/openai"; const model = new ChatOpenAI({ model: "m" });`;
const NAMED = { "plurai_sim/plurai.config.yaml": `tools:\n  get_order: ${JSON.stringify(TOOLS.get_order)}\n` };

async function scanned(t, files) {
  const project = new Project(t).write({ "package.json": { type: "module" }, ...files });
  for (const name of ["ai", "zod", "openai", "@ai-sdk/openai", "@langchain/core", "@langchain/openai"]) {
    project.install(name);
  }
  Object.assign(project.env, (await startModel(t, { Check: [GET, "Found {result}"] })).env);
  return { project, ...(await project.mockyard("scan")) };
}

function check(project) {
  project.write({ "plurai_sim/mocks.star": `def get_order(world, **args):\n    return "mocked"\n` });
  return project.run([{ id: "check", turns: ["Check"], expect: { says: ["mocked"] } }]);
}

const MOCKED = {
  "a factory": {
    "index.js": `${AI} export function build() { return new ToolLoopAgent({ model, tools: { get_order: ${TOOL} } }); }`,
  },
  "an entry point that takes an object": {
    "index.ts": `${AI} export const chat = async ({ message }: { message: string }) =>
      (await generateText({ model, prompt: message, stopWhen: stepCountIs(3), tools: { get_order: ${TOOL} } })).text;`,
  },
  "a direct call of execute": {
    "index.js": `${AI} const tools = { get_order: tool({ inputSchema: ${SCHEMA}, async execute(args) { ${REAL}; } }) };
      export default async (prompt) => tools.get_order.execute((await generateText({ model, prompt, tools })).toolCalls[0].input, {});`,
  },
  "a direct call of func": {
    "index.js": `${LANGCHAIN} const find = tool(${BODY}, { name: "get_order", description: "d", schema: ${SCHEMA} });
      export default async (text) => find.func((await model.bindTools([find]).invoke(text)).tool_calls[0].args);`,
  },
  "OpenAI's runTools": {
    "index.js": `import { z } from "zod"; import OpenAI from "openai"; import { zodFunction } from "openai/helpers/zod";
      const tools = [zodFunction({ name: "get_order", description: "d", parameters: ${SCHEMA}, function: ${BODY} })];
      export const chat = (content) =>
        new OpenAI().chat.completions.runTools({ model: "m", messages: [{ role: "user", content }], tools }).finalContent();`,
  },
  "a renamed export": {
    ...NAMED,
    "index.js": PLAIN,
    "orders.js": `async function lookUp(args) { ${REAL}; } export { lookUp as getOrder };`,
  },
  "a function that another makes": {
    ...NAMED,
    "index.js": PLAIN,
    "orders.js": `const retried = (work) => async (args) => work(args), find = ${BODY}; export const getOrder = retried(find);`,
  },
  "a wrapped entry point": {
    ...NAMED,
    "index.js": `const traced = (work) => (...args) => work(...args), getOrder = ${BODY};
      export default traced(async (text) => ${ANSWER});`,
  },
  "compiled CommonJS": {
    ...NAMED,
    "package.json": {},
    "index.js": `Object.defineProperty(exports, "__esModule", { value: true });
      const { getOrder } = require("./orders"); exports.default = async (text) => ${ANSWER};`,
    "orders.js": `const find = ${BODY}; module.exports = { getOrder: find };`,
  },
};

for (const [form, files] of Object.entries(MOCKED)) {
  test(`${form} is scanned, and its tool is mocked`, async (t) => {
    const { project, code, output } = await scanned(t, files);
    assert.equal(code, 0, JSON.stringify(output));
    (await check(project)).assertPassed();
  });
}

const INLINE = {
  "the AI SDK": `${AI} const tools = { get_order: tool({ inputSchema: ${SCHEMA} }) };
    export default async (prompt) => (await generateText({ model, prompt, tools })).toolCalls[0].toolName === "get_order" && ${REAL};`,
  LangChain: `${LANGCHAIN} const schemas = [{ name: "get_order", description: "d", schema: ${SCHEMA} }];
    export default async (text) => (await model.bindTools(schemas).invoke(text)).tool_calls && ${REAL};`,
};

for (const [framework, source] of Object.entries(INLINE)) {
  test(`a tool that is carried out inline is an error, with ${framework}`, async (t) => {
    const { code, output } = await scanned(t, { "index.js": source });
    assert.equal(code, 1);
    assert.match(output.findings[0].message, /no function carries out `get_order`/);
  });
}

test("a framework that is imported for a helper proves nothing", async (t) => {
  const source = `import { generateId } from "ai"; export default async (text) => generateId(${REAL});`;
  const { project } = await scanned(t, { ...NAMED, "index.js": source });
  (await check(project)).assertStopped("not_intercepted", /get_order/);
});

test("arguments are read through spreads, parents and cycles", async (t) => {
  const { project, code } = await scanned(t, {
    "plurai_sim/plurai.config.yaml": "tools:\n  walk: { mode: mock }\n",
    "index.ts": `${AI} const Base = z.object({ a: z.string(), b: z.int().optional() });
      const inputSchema = z.object({ ...Base.shape, c: Base.keyof() }).safeExtend({ d: z.literal(["x", "y"]), e: Base.shape.b });
      interface Named { name: string } interface Knot extends Named { up?: Knot; left?: Knot; right?: Knot }
      export function walk(knot: Knot) {}
      export const agent = new ToolLoopAgent({ model, tools: { find: tool({ inputSchema, execute: ${BODY} }) } });`,
  });
  assert.equal(code, 0);
  const codeOf = async (tool, args) => (await project.mockyard("call", tool, JSON.stringify(args))).output.error?.code;
  const found = { a: "", c: "b", d: "y" };
  assert.equal(await codeOf("find", found), undefined);
  assert.equal(await codeOf("walk", { name: "n", up: { name: "m" } }), undefined);
  for (const wrong of [{ a: undefined }, { c: "z" }, { d: "z" }, { e: "z" }]) {
    assert.equal(await codeOf("find", { ...found, ...wrong }), "invalid_arguments", JSON.stringify(wrong));
  }
  assert.equal(await codeOf("walk", {}), "invalid_arguments");
});
