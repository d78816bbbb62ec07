// From each sample agent's source to a passing run, with only records and handlers added.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CANCELLED, HANDLERS, sampleWithModel, scenario, TOOLS, WORLD } from "./support/desk.js";

const ASKING = ["ai-agent", "langgraph", "langchain-agent", "openai-agents"];
const CONFIG = "plurai_sim/plurai.config.yaml";

for (const sample of [...ASKING, "ai-function", "plain-loop", "plain-rules"]) {
  test(`${sample} is scanned, and then runs`, async (t) => {
    const { project } = await sampleWithModel(t, sample);
    // With no framework and no schemas, only a config says which functions are tools.
    const { get_order, cancel_order } = TOOLS;
    const named = sample === "plain-rules" && { tools: { get_order, cancel_order } };
    project.write({
      [CONFIG]: Object.entries({ project: "desk", ...named, world_state: WORLD })
        .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
        .join(""),
    });

    const { code, output } = await project.mockyard("scan");

    assert.equal(code, 0, JSON.stringify(output, null, 2));
    project.write({ "plurai_sim/mocks.star": HANDLERS });
    const turns = ["Check o_9", "Cancel o_1", ...(ASKING.includes(sample) ? ["approve"] : [])];
    (await project.run([scenario("cancel", turns, ["no such order", "cancelled"], CANCELLED)])).assertPassed();
  });
}
