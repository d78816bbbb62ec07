// Each sample agent, unedited, on its real npm packages.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CANCELLED, desk, drivingAgent, drivingFunction, scenario } from "./support/desk.js";

const SAMPLES = {
  "ai-agent": { asks: true, simulate: drivingAgent(`import agent from "../src/agent.ts";`) },
  "ai-function": { simulate: drivingFunction(`import { respond as fn } from "../chat.js";`, "messages") },
  langgraph: { asks: true, simulate: drivingAgent(`import { graph as agent } from "../src/graph.ts";`) },
  "langchain-agent": { asks: true, simulate: drivingAgent(`import agent from "../agent.cjs";`) },
  "openai-agents": {
    asks: true,
    onThrow: "An error occurred",
    simulate: drivingAgent(`import { desk as agent } from "../desk.js";`),
  },
  "plain-loop": { simulate: drivingFunction(`import { chat as fn } from "../src/index.ts";`, "messages") },
};

for (const [sample, { asks, onThrow = "weighs something", simulate }] of Object.entries(SAMPLES)) {
  test(`${sample} runs against the mock, with a conversation for each attempt`, async (t) => {
    const { project, model } = await desk(t, sample, simulate);
    const scenarios = [
      scenario("cancel", ["Check o_1", "Cancel o_1", ...(asks ? ["approve"] : []), "Thanks"], ["cancelled"], CANCELLED),
      scenario("missing", ["Check o_9"], ["no such order"]),
      scenario("fee", ["Fee please", "Weightless"], ["costs 10", onThrow]),
      ...(asks ? [scenario("refuse", ["Cancel o_1", "yes, but tomorrow"], ["did not approve"])] : []),
    ];

    const run = (await project.run(scenarios, "--trials", "2")).assertPassed();

    const { transcript, journal } = await run.attempt("cancel", 1);
    assert.deepEqual(
      transcript.map(
        ({ replies = [], interrupt }) => interrupt?.choices ?? replies.map((reply) => reply.split(" ")[0]),
      ),
      [["Found"], ...(asks ? [["approve", "reject"]] : []), ["Now"], ["You"]],
    );
    assert.deepEqual(
      journal.map(({ tool, args }) => [tool, args]),
      [
        ["get_order", { order_id: "o_1" }],
        ["cancel_order", { order_id: "o_1", reason: "late" }],
      ],
    );
    const real = (await run.attempt("fee")).journal.map(({ mode, args, result, error }) => [
      mode,
      args,
      error ?? result,
    ]);
    assert.deepEqual(real, [
      ["real", { kilos: 3 }, 10],
      ["real", { kilos: 0 }, { code: "RangeError", message: "a parcel weighs something" }],
    ]);

    const chats = model.requests.map(({ messages }) =>
      messages.filter(({ role }) => !["system", "developer"].includes(role)),
    );
    const lastTurns = chats.filter((chat) => chat.at(-1).text === "Thanks").map((chat) => chat.map(({ role }) => role));
    const exchange = ["user", "assistant", "tool", "assistant"];
    assert.deepEqual(lastTurns, Array(2).fill([...exchange, ...exchange, "user"]));
    const [{ model: name, input_tokens, output_tokens }] = run.report.usage;
    assert.deepEqual([name, input_tokens, output_tokens], ["gpt-4o-mini", 10 * chats.length, 2 * chats.length]);
  });

  test(`${sample} stops at a tool that the config lacks`, async (t) => {
    const { project } = await desk(t, sample, simulate, { tools: { get_order: undefined } });
    project.write({ "plurai_sim/mocks.star": "" });

    const run = await project.run([scenario("check", ["Check o_1"], ["placed"])]);

    run.assertStopped("unknown_tool", /get_order/);
  });
}

test("an agent with no model and no SDK installed runs on the binary's copy", async (t) => {
  const { project } = await desk(t, "plain-rules", drivingFunction(`import fn from "../index.js";`));

  const run = await project
    .uninstall("mockyard")
    .run([scenario("cancel", ["Check o_9", "Cancel o_1"], ["no such order", "cancelled"], CANCELLED)]);

  run.assertPassed();
});
