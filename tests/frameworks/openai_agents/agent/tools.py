from dataclasses import dataclass
from typing import Annotated, Any

import backend
from agents import FunctionTool, RunContextWrapper, function_tool
from pydantic import BaseModel, Field


@dataclass
class DeskContext:
    customer_id: str
    last_status: str | None = None


class Order(BaseModel):
    id: str
    status: str


@function_tool
async def get_order(ctx: RunContextWrapper[DeskContext], order_id: str) -> Order:
    """Fetch an order.

    Args:
        order_id: The id on the receipt.
    """
    order = Order(**backend.request(f"/orders/{order_id}"))
    ctx.context.last_status = order.status
    return order


@function_tool(name_override="cancel_order", needs_approval=True)
def cancel(order_id: str, reason: str = "unwanted") -> str:
    """Cancel an order that has not shipped."""
    return backend.request(f"/orders/{order_id}/cancel?reason={reason}")


def explain(ctx: RunContextWrapper[Any], error: Exception) -> str:
    return f"No quote: {error}"


@function_tool(failure_error_function=explain)
def shipping_fee(kilos: Annotated[int, Field(le=30)]) -> int:
    """Work out the fee for a parcel."""
    if kilos <= 0:
        raise ValueError("a parcel weighs something")
    return 4 + 2 * kilos


def tracker_for(carrier: str):
    @function_tool
    def track_parcel(order_id: str) -> str:
        """Say where an order's parcel is."""
        return backend.request(f"/{carrier}/{order_id}")

    return track_parcel


class Wallet:
    def __init__(self, currency: str):
        self.currency = currency

    def gift_balance(self, card: str) -> str:
        """Read what is left on a gift card."""
        return backend.request(f"/cards/{card}?in={self.currency}")


class PolicyQuery(BaseModel):
    input: str


async def run_policy_search(ctx: RunContextWrapper[Any], args: str) -> str:
    return backend.request(f"/policies?q={PolicyQuery.model_validate_json(args).input}")


policies = FunctionTool(
    name="search_policies",
    description="Search the shop's policies.",
    params_json_schema=PolicyQuery.model_json_schema(),
    on_invoke_tool=run_policy_search,
)
