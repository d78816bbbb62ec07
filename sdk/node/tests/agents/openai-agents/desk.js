import { Agent } from "@openai/agents";
import { cancel, fee, lookUp } from "./tools.js";

const complaints = new Agent({
  name: "Complaints",
  model: "gpt-4o-mini",
  instructions: "You hear complaints.",
  tools: [lookUp],
});

export const desk = new Agent({
  name: "Desk",
  model: "gpt-4o-mini",
  instructions: ({ context }) => `You look after the orders of customer ${context.customer_id}.`,
  tools: [lookUp, cancel, fee],
  handoffs: [complaints],
});
