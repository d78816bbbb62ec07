import { ChatCompletionTool } from "openai/resources";
import { Order, query } from "./database";

export async function getOrder({ order_id }: { order_id: string }): Promise<Order> {
  return query("SELECT * FROM orders WHERE id = $1", order_id);
}

export const cancelOrder = async (args: { order_id: string; reason?: string }): Promise<Order> =>
  query("UPDATE orders SET status = 'cancelled' WHERE id = $1", args.order_id);

export function shippingFee({ kilos }: { kilos: number }): number {
  if (kilos <= 0) throw new RangeError("a parcel weighs something");
  return 4 + 2 * kilos;
}

export const schemas: ChatCompletionTool[] = [
  {
    type: "function",
    function: {
      name: "get_order",
      description: "Look an order up",
      parameters: { type: "object", properties: { order_id: { type: "string" } }, required: ["order_id"] },
    },
  },
  {
    type: "function",
    function: {
      name: "cancel_order",
      description: "Cancel an order that has not shipped",
      parameters: {
        type: "object",
        properties: { order_id: { type: "string" }, reason: { type: "string" } },
        required: ["order_id"],
      },
    },
  },
  {
    type: "function",
    function: {
      name: "shipping_fee",
      description: "What a parcel costs to send",
      parameters: { type: "object", properties: { kilos: { type: "number" } }, required: ["kilos"] },
    },
  },
];
