import backend
from strands import ToolContext, tool


@tool(context=True)
def get_order(order_id: str, tool_context: ToolContext) -> dict:
    """Fetch an order by its id.

    Args:
        order_id: The order's id
    """
    order = backend.request(f"/orders/{order_id}")
    tool_context.agent.state.set("status", order["status"])
    return order


@tool(name="cancel_order", description="Cancel an order that has not shipped.")
async def cancel(order_id: str, reason: str = "unwanted") -> str:
    return backend.request(f"/orders/{order_id}/cancel?reason={reason}")


class Carrier:
    def __init__(self, name: str):
        self.name = name

    @tool
    async def track_parcel(self, order_id: str):
        """Say where an order's parcel is."""
        yield "Asking the carrier"
        yield backend.request(f"/{self.name}/{order_id}")


def fee_tool(base: int):
    @tool
    def shipping_fee(kilos: int) -> int:
        """Work out the fee for a parcel."""
        if kilos < 1:
            raise ValueError("a parcel weighs something")
        return base + 2 * kilos

    return shipping_fee
