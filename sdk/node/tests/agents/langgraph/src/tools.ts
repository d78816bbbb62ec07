import { DynamicStructuredTool, StructuredTool, tool } from "@langchain/core/tools";
import { z } from "zod";
import { query } from "./database.js";

const lookUp = tool(({ order_id }) => query("SELECT * FROM orders WHERE id = $1", order_id), {
  name: "get_order",
  description: "Look an order up",
  schema: z.object({ order_id: z.string().describe("Such as o_1") }),
});

const cancel = new DynamicStructuredTool({
  name: "cancel_order",
  description: "Cancel an order that has not shipped",
  schema: z.object({ order_id: z.string(), reason: z.enum(["unwanted", "late"]).default("unwanted") }),
  func: ({ order_id }) => query("UPDATE orders SET status = 'cancelled' WHERE id = $1", order_id),
});

class ShippingFee extends StructuredTool {
  name = "shipping_fee";
  description = "What a parcel costs to send";
  schema = z.object({ kilos: z.number() });

  constructor(private readonly base: number) {
    super();
  }

  protected async _call({ kilos }: { kilos: number }): Promise<number> {
    if (kilos <= 0) throw new RangeError("a parcel weighs something");
    return this.base + 2 * kilos;
  }
}

export const tools = [lookUp, cancel, new ShippingFee(4)];
