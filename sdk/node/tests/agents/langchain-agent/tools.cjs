const { tool } = require("langchain");
const { z } = require("zod");
const { query } = require("./database.cjs");

exports.getOrder = tool(({ order_id }) => query("SELECT * FROM orders WHERE id = $1", order_id), {
  name: "get_order",
  description: "Look an order up",
  schema: z.object({ order_id: z.string() }),
});

exports.cancelOrder = tool(({ order_id }) => query("UPDATE orders SET status = 'cancelled' WHERE id = $1", order_id), {
  name: "cancel_order",
  description: "Cancel an order that has not shipped",
  schema: z.object({ order_id: z.string(), reason: z.string().nullish() }),
});

function shippingFee({ kilos }) {
  if (kilos <= 0) throw new RangeError("a parcel weighs something");
  return 4 + 2 * kilos;
}

exports.shippingFee = tool(shippingFee, {
  name: "shipping_fee",
  description: "What a parcel costs to send",
  schema: { type: "object", properties: { kilos: { type: "number" } }, required: ["kilos"] },
});
