// The world, the script and the scenarios that the sample agents share.
import { call, startModel } from "./model.js";
import { Project } from "./project.js";

const orderId = { order_id: { type: "str" } };

export const TOOLS = {
  get_order: { mode: "mock", descriptor: { args: orderId } },
  cancel_order: { mode: "mock", descriptor: { args: { ...orderId, reason: { type: "str", required: false } } } },
  shipping_fee: { mode: "real", descriptor: { args: { kilos: { type: "float" } } } },
};

export const WORLD = {
  entity_types: {
    order: {
      key: "order_id",
      fields: { order_id: { type: "string", required: true }, status: { type: "string", required: true } },
      records: [
        { order_id: "o_1", status: "placed" },
        { order_id: "o_2", status: "shipped" },
      ],
    },
  },
};

export const HANDLERS = `
def get_order(world, order_id):
    return world.get("order", order_id) or fail("no such order")

def cancel_order(world, order_id, reason = None):
    order = {"order_id": order_id, "status": "cancelled"}
    world.put("order", order_id, order)
    return order
`;

export const GET = call("get_order", { order_id: "o_1" });
export const CANCEL = call("cancel_order", { order_id: "o_1", reason: "late" });

const SCRIPT = {
  "Check o_1": [GET, "Found {result}"],
  "Check o_9": [call("get_order", { order_id: "o_9" }), "Sorry: {result}"],
  "Cancel o_1": [CANCEL, "Now {result}"],
  "Fee please": [call("shipping_fee", { kilos: 3 }), "It costs {result}"],
  Weightless: [call("shipping_fee", { kilos: 0 }), "Sorry: {result}"],
  Thanks: ["You are welcome."],
};

export const CANCELLED = [{ tool: "cancel_order", args: { order_id: "o_1" } }];

export const scenario = (id, turns, says, actions = []) => ({
  id,
  turns,
  context: { customer_id: "c_7" },
  expect: { says, actions },
});

/** A sample agent with its model, and nothing yet in `plurai_sim/`. */
export async function sampleWithModel(t, sample, script = {}) {
  const model = await startModel(t, { ...SCRIPT, ...script });
  const project = new Project(t, sample);
  Object.assign(project.env, model.env);
  return { project, model };
}

/** The same, with a written config and harness. `simulate` has the SDK's functions in scope. */
export async function desk(t, sample, simulate, { script, tools, config } = {}) {
  const { project, model } = await sampleWithModel(t, sample, script);
  project.write({
    "plurai_sim/plurai.config.yaml": { project: "desk", tools: { ...TOOLS, ...tools }, world_state: WORLD, ...config },
    "plurai_sim/mocks.star": HANDLERS,
    "plurai_sim/simulate.mjs": `import { once, runAgent, runFunction } from "mockyard";\n${simulate}`,
  });
  return { project, model };
}

export const drivingAgent = (setUp, options = "{}") =>
  `${setUp}\nexport const invokeAgent = (payload, config) => runAgent(agent, payload, config, ${options});`;

export const drivingFunction = (setUp, takes = "message") =>
  `${setUp}\nexport const invokeAgent = (payload, config) => runFunction(fn, payload, config, { takes: "${takes}" });`;
