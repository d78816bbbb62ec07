import { cancelOrder, getOrder } from "./orders.js";

const commands = [
  [/^check/i, getOrder],
  [/^cancel/i, cancelOrder],
];

export default async function answer(message) {
  const [, command] = commands.find(([pattern]) => pattern.test(message)) ?? [];
  const [order_id] = message.match(/o_\d+/) ?? [];
  if (!command || !order_id) return "Say check or cancel, and an order's id.";
  const order = await command({ order_id });
  return order.status ? `That order is ${order.status}.` : `Sorry. ${order}`;
}
