import { readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { cancelOrder, getOrder as find, schemas, shippingFee } from "./tools";

const client = new OpenAI();
const prompt = readFileSync(join(__dirname, "../prompt.txt"), "utf8");
const handlers: Record<string, (args: never) => unknown> = {
  get_order: find,
  cancel_order: cancelOrder,
  shipping_fee: shippingFee,
};

async function carryOut(name: string, args: string): Promise<string> {
  try {
    return JSON.stringify(await handlers[name](JSON.parse(args) as never));
  } catch (error) {
    return String(error);
  }
}

export async function chat(messages: OpenAI.ChatCompletionMessageParam[]): Promise<string> {
  for (;;) {
    const completion = await client.chat.completions.create({
      model: "gpt-4o-mini",
      messages: [{ role: "system", content: prompt }, ...messages],
      tools: schemas,
    });
    const { message } = completion.choices[0];
    messages.push(message);
    if (!message.tool_calls?.length) return message.content ?? "";
    for (const call of message.tool_calls) {
      if (call.type !== "function") continue;
      const content = await carryOut(call.function.name, call.function.arguments);
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
}
