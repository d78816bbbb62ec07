from crewai.tools import BaseTool, tool
from pydantic import BaseModel, Field

from support_crew import backend


class Order(BaseModel):
    id: str
    status: str


@tool("Get Order")
def look_up(order_id: str) -> Order:
    """Fetch an order by its id."""
    return Order(**backend.request(f"/orders/{order_id}"))


class CancelOrderInput(BaseModel):
    order_id: str = Field(..., description="The order to cancel")
    reason: str = Field("unwanted", description="Why")


class CancelOrderTool(BaseTool):
    name: str = "CancelOrder"
    description: str = "Cancel an order that has not shipped."
    args_schema: type[BaseModel] = CancelOrderInput

    def _run(self, order_id: str, reason: str = "unwanted") -> str:
        return backend.request(f"/orders/{order_id}/cancel?reason={reason}")


def parcel_tool(carrier: str):
    @tool
    async def track_parcel(order_id: str) -> str:
        """Say where an order's parcel is."""
        return backend.request(f"/{carrier}/{order_id}")

    return track_parcel


@tool("Shipping Fee")
def shipping_fee(kilos: int) -> int:
    """Work out the fee for a parcel."""
    if kilos < 1:
        raise ValueError("a parcel weighs something")
    return 4 + 2 * kilos
