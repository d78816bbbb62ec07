// The OpenAI Agents SDK, beyond what the samples show.
import assert from "node:assert/strict";
import { test } from "node:test";
import { desk, drivingAgent, drivingFunction, scenario, TOOLS } from "./support/desk.js";
import { call } from "./support/model.js";

const SET_UP = `
  import { Agent, hostedMcpTool, run } from "@openai/agents";
  import { desk } from "../desk.js";
  import { query } from "../database.js";`;

test("after a handoff the conversation stays with that agent, and the context holds state_updates", async (t) => {
  const setUp = `${SET_UP}
    const agent = desk;
    desk.handoffs[0].instructions = ({ context }) => context.customer_id + " " + context.status;`;
  const script = { Complain: [call("transfer_to_Complaints"), "I am listening."] };
  const tools = { get_order: { ...TOOLS.get_order, state_updates: { status: "status" } } };
  const { project, model } = await desk(t, "openai-agents", drivingAgent(setUp), { script, tools });

  (await project.run([scenario("handoff", ["Complain", "Check o_1"], ["listening", "placed"])])).assertPassed();

  assert.deepEqual(
    model.requests.map(({ body }) => body.instructions),
    ["You look after the orders of customer c_7.", "c_7 undefined", "c_7 undefined", "c_7 placed"],
  );
});

test("in the CommonJS build, an agent as a tool needs no mode, and a hand-written tool is intercepted", async (t) => {
  const script = { Ask: [call("clerk", { input: "Check o_1" }), "They say {result}"] };
  const simulate = drivingAgent(`import build from "../build.cjs";`).replace("(agent,", "(once(build),");
  const { project } = await desk(t, "openai-agents", simulate, { script });
  project.write({
    "build.cjs": `
      const { Agent } = require("@openai/agents");
      const lookUp = {
        type: "function", name: "get_order", description: "", parameters: { type: "object", properties: {} }, strict: false,
        needsApproval: async () => false, invoke: () => require("./database.js").query(),
      };
      const clerk = new Agent({ name: "clerk", tools: [lookUp] });
      module.exports = ({ customer_id }) => new Agent({ name: customer_id, tools: [clerk.asTool({ toolDescription: "" })] });`,
  });

  (await project.run([scenario("nested", ["Ask"], ["They say Found", "placed"])])).assertPassed();
});

test("a function that returns a run's result keeps its history", async (t) => {
  const setUp = `${SET_UP}\nconst fn = (items) => run(desk, items, { context: {} });`;
  const { project, model } = await desk(t, "openai-agents", drivingFunction(setUp, "messages"));

  const run = await project.run([scenario("result", ["Check o_1", "Thanks"], ["placed"])]);

  assert.deepEqual((await run.assertPassed().attempt("result")).transcript[1].replies, ["You are welcome."]);
  assert.equal(model.requests.at(-1).messages.length, 5);
});

test("a hosted MCP server with no mode stops the run before the model sees it", async (t) => {
  const setUp = `${SET_UP}\nconst agent = new Agent({ name: "a", tools: [hostedMcpTool({ serverLabel: "crm", serverUrl: "http://crm.test" })] });`;
  const { project, model } = await desk(t, "openai-agents", drivingAgent(setUp));

  (await project.run([scenario("hosted", ["Thanks"], [])])).assertStopped("unknown_tool", /hosted_mcp/);

  assert.deepEqual(model.requests, []);
});

test("a turn's files reach the model", async (t) => {
  const config = { "agent.io": { input: ["text", "image_url", "file"] } };
  const { project, model } = await desk(t, "openai-agents", drivingAgent(`${SET_UP}\nconst agent = desk;`), { config });
  project.write({ "plurai_sim/a.png": "png", "plurai_sim/b.pdf": "pdf" });

  (await project.run([{ id: "files", turns: [{ message: "Thanks", files: ["a.png", "b.pdf"] }] }])).assertPassed();

  const [, image, file] = model.requests[0].body.input[0].content;
  assert.deepEqual(
    [image.image_url, file.file_data],
    ["data:image/png;base64,cG5n", "data:application/pdf;base64,cGRm"],
  );
});
