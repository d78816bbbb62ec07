import { tool } from "ai";
import { z } from "zod";
import { Order, query } from "@/lib/database";

enum Reason {
  Unwanted = "unwanted",
  Late = "late",
}

const orderId = z.string().describe("Such as o_1");

const lookUp = tool({
  description: "Look an order up",
  inputSchema: z.object({ order_id: orderId }),
  execute: ({ order_id }): Promise<Order> => query("SELECT * FROM orders WHERE id = $1", order_id),
});

export const orderTools = {
  get_order: lookUp,
  cancel_order: tool({
    description: "Cancel an order that has not shipped",
    inputSchema: z.object({ order_id: orderId, reason: z.enum(Reason).default(Reason.Unwanted) }),
    needsApproval: true,
    async execute({ order_id, reason }) {
      return query("UPDATE orders SET status = 'cancelled', reason = $2 WHERE id = $1", order_id, reason);
    },
  }),
};
