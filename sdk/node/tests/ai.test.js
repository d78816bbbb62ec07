// The AI SDK, beyond what the samples show.
import assert from "node:assert/strict";
import Module from "node:module";
import { test } from "node:test";
import { desk, drivingAgent, drivingFunction, scenario, TOOLS } from "./support/desk.js";
import { call } from "./support/model.js";

const SET_UP = `
  import { openai } from "@ai-sdk/openai";
  import { Output, stepCountIs, streamText, tool, ToolLoopAgent } from "ai";
  import { z } from "zod";
  import { query } from "../src/lib/database.ts";
  const model = openai.chat("gpt-4o-mini");
  const inputSchema = z.object({ order_id: z.string() });`;

test("a factory with the tool's name, under streamText, in version 7 and in version 6", async (t) => {
  const setUp = `${SET_UP}
    const getOrder = (db) => tool({ inputSchema, execute: ({ order_id }) => db("SELECT", order_id) });
    const shipping_fee = tool({ inputSchema: z.object({ kilos: z.number() }), async *execute() { yield "weighing"; yield 10; } });
    const fn = (messages) => streamText({ model, messages, tools: { get_order: getOrder(query), shipping_fee }, stopWhen: stepCountIs(4) });`;
  const { project } = await desk(t, "ai-agent", drivingFunction(setUp, "messages"));
  const scenarios = [scenario("both", ["Check o_1", "Fee please"], ["placed", "costs 10"])];

  assert.equal((await project.run(scenarios)).assertPassed().report.usage[0].input_tokens, 40);

  project.uninstall("ai").install("ai", "ai6").uninstall("@ai-sdk/openai").install("@ai-sdk/openai", "ai6-openai");
  (await project.run(scenarios)).assertPassed();
});

test("an agent gets the context, and the user answers a tool that has no code", async (t) => {
  const setUp = `${SET_UP}
    const agent = new ToolLoopAgent({
      model,
      callOptionsSchema: z.object({ customer_id: z.string() }),
      prepareCall: ({ options, ...rest }) => ({ ...rest, instructions: "For " + options.customer_id }),
      tools: {
        ask: tool({ inputSchema: z.object({}) }),
        whoami: tool({ inputSchema: z.object({}), contextSchema: z.object({ customer_id: z.string() }), execute: (_, { context }) => context.customer_id }),
      },
    });`;
  const script = { Help: [call("ask"), "You said {result}"], Who: [call("whoami"), "You are {result}"] };
  const { project, model } = await desk(t, "ai-agent", drivingAgent(setUp), {
    script,
    tools: { whoami: { mode: "real" } },
  });

  (await project.run([scenario("ask", ["Help", "green", "Who"], ["said green", "are c_7"])])).assertPassed();

  assert.equal(model.requests[0].messages[0].text, "For c_7");
});

test("a pipeline's output is structured, and a turn's files reach the model", async (t) => {
  const setUp = `${SET_UP}\nconst agent = new ToolLoopAgent({ model, output: Output.object({ schema: z.object({ ok: z.boolean() }) }) });`;
  const script = { Sum: ['{"ok": true}'] };
  const pipeline = await desk(t, "ai-agent", drivingAgent(setUp), { script, config: { shape: "pipeline" } });
  const run = (await pipeline.project.run([{ id: "sum", input: "Sum" }])).assertPassed();
  assert.deepEqual((await run.attempt("sum")).transcript[0].output, { ok: true });

  const config = { "agent.io": { input: ["text", "image_url", "file"] } };
  const { project, model } = await desk(t, "ai-agent", drivingAgent(setUp), { script, config });
  project.write({ "plurai_sim/a.png": "png", "plurai_sim/b.pdf": "pdf" });
  (await project.run([{ id: "files", turns: [{ message: "Sum", files: ["a.png", "b.pdf"] }] }])).assertPassed();
  const [, image, file] = model.requests[0].body.messages[0].content;
  assert.deepEqual(
    [image.image_url.url, file.file.file_data],
    ["data:image/png;base64,cG5n", "data:application/pdf;base64,cGRm"],
  );
});

test("a mock tool that the provider would run stops the run", async (t) => {
  const setUp = `${SET_UP}\nconst agent = new ToolLoopAgent({ model, tools: { web_search: openai.tools.webSearch() } });`;
  const { project, model } = await desk(t, "ai-agent", drivingAgent(setUp), { tools: { web_search: TOOLS.get_order } });

  (await project.run([scenario("search", ["Thanks"], [])])).assertStopped("not_intercepted", /web_search/);

  assert.deepEqual(model.requests, []);
});

test("a CommonJS agent can require version 7, which is only an ES module", async (t) => {
  // Older Nodes need it imported first.
  const first = "registerHooks" in Module ? "" : `import "ai";`;
  const { project } = await desk(
    t,
    "ai-function",
    drivingFunction(`${first} import { respond as fn } from "../chat.js";`, "messages"),
  );
  project.uninstall("ai").install("ai").uninstall("@ai-sdk/openai").install("@ai-sdk/openai");

  (await project.run([scenario("check", ["Check o_1"], ["placed"])])).assertPassed();
});
