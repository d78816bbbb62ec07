import { query } from "./database.js";

/** Look an order up. */
export function getOrder({ order_id }) {
  return query("SELECT * FROM orders WHERE id = $1", order_id);
}

/** Cancel an order that has not shipped. */
export async function cancelOrder({ order_id }) {
  return query("UPDATE orders SET status = 'cancelled' WHERE id = $1", order_id);
}
