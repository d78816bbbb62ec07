const { openai } = require("@ai-sdk/openai");
const { generateText, stepCountIs, tool } = require("ai");
const { z } = require("zod");
const database = require("./database");

async function respond(messages) {
  return generateText({
    model: openai.chat("gpt-4o-mini"),
    system: "You look after the orders of a tea shop.",
    messages,
    stopWhen: stepCountIs(8),
    tools: {
      get_order: tool({
        description: "Look an order up",
        inputSchema: z.object({ order_id: z.string() }),
        execute: ({ order_id }) => database.query("SELECT * FROM orders WHERE id = $1", order_id),
      }),
      cancel_order: tool({
        description: "Cancel an order that has not shipped",
        inputSchema: z.object({ order_id: z.string(), reason: z.string().optional() }),
        execute: ({ order_id }) => database.query("UPDATE orders SET status = 'cancelled' WHERE id = $1", order_id),
      }),
      shipping_fee: tool({
        description: "What a parcel costs to send",
        inputSchema: z.object({ kilos: z.number() }),
        execute: async ({ kilos }) => {
          if (kilos <= 0) throw new RangeError("a parcel weighs something");
          return 4 + 2 * kilos;
        },
      }),
    },
  });
}

module.exports = { respond };
