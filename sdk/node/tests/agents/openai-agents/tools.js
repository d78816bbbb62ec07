import { tool } from "@openai/agents";
import { z } from "zod";
import { query } from "./database.js";

export const lookUp = tool({
  name: "get_order",
  description: "Look an order up",
  parameters: z.object({ order_id: z.string() }),
  execute: async ({ order_id }, run) =>
    query("SELECT * FROM orders WHERE id = $1 AND customer = $2", order_id, run.context.customer_id),
});

export const cancel = tool({
  name: "cancel_order",
  description: "Cancel an order that has not shipped",
  parameters: z.object({ order_id: z.string(), reason: z.string().nullable().default(null) }),
  needsApproval: true,
  execute: async ({ order_id }) => query("UPDATE orders SET status = 'cancelled' WHERE id = $1", order_id),
});

export const fee = tool({
  name: "shipping_fee",
  description: "What a parcel costs to send",
  parameters: z.object({ kilos: z.number() }),
  execute({ kilos }) {
    if (kilos <= 0) throw new RangeError("a parcel weighs something");
    return 4 + 2 * kilos;
  },
});
