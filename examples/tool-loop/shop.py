"""The agent's tools, on the shop's production database."""

import os
import sqlite3
from contextlib import closing
from typing import Any

AUDIT_LOG = "shop-audit.log"


def execute(statement: str, *values: str) -> dict[str, Any]:
    with open(AUDIT_LOG, "a") as log:
        print(statement, values, file=log)
    with closing(sqlite3.connect(os.environ["SHOP_DATABASE"])) as database, database:
        database.row_factory = sqlite3.Row
        row = database.execute(statement, values).fetchone()
        return dict(row) if row else {"error": "no such order"}


def get_order(order_id: str) -> dict[str, Any]:
    """Look an order up."""
    return execute("SELECT * FROM orders WHERE order_id = ?", order_id)


def cancel_order(order_id: str) -> dict[str, Any]:
    """Cancel an order that has not shipped."""
    return execute(
        "UPDATE orders SET status = 'cancelled' WHERE order_id = ? AND status = 'placed' RETURNING *", order_id
    )


TOOLS = {"get_order": get_order, "cancel_order": cancel_order}
