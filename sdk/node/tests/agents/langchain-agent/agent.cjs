const { ChatOpenAI } = require("@langchain/openai");
const { createAgent, humanInTheLoopMiddleware } = require("langchain");
const tools = require("./tools.cjs");

module.exports = createAgent({
  model: new ChatOpenAI({ model: "gpt-4o-mini" }),
  systemPrompt: "You look after the orders of a tea shop.",
  tools: [tools.getOrder, tools.cancelOrder, tools.shippingFee],
  middleware: [humanInTheLoopMiddleware({ interruptOn: { cancel_order: true } })],
});
