import { openai } from "@ai-sdk/openai";
import { stepCountIs, ToolLoopAgent } from "ai";
import { orderTools, shippingFee } from "@/tools";
import settings from "./settings.json";

export default new ToolLoopAgent({
  model: openai.chat(settings.model),
  instructions: settings.instructions,
  tools: { ...orderTools, shipping_fee: shippingFee({ base: 4 }) },
  stopWhen: stepCountIs(8),
});
