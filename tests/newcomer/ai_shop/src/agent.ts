import { openai } from "@ai-sdk/openai";
import { ToolLoopAgent, tool } from "ai";
import Stripe from "stripe";
import { z } from "zod";
import { client } from "./pay.ts";
import { queue } from "./queue.ts";

if (!process.env.DATABASE_URL) throw new Error("DATABASE_URL is not set");
const stripe = new Stripe();

export default new ToolLoopAgent({
  model: openai.chat("gpt-4o-mini"),
  tools: {
    get_order: tool({
      description: "Look an order up",
      inputSchema: z.object({ order_id: z.string() }),
      execute: ({ order_id }) => stripe.orders.retrieve(order_id),
    }),
  },
  onFinish() {
    queue.push(client.usage());
  },
});
