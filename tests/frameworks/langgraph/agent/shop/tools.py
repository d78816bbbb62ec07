from dataclasses import dataclass

from langchain.tools import BaseTool, ToolRuntime, tool
from langchain_core.tools import StructuredTool
from pydantic import BaseModel, Field

from shop import production


@dataclass
class Customer:
    user_name: str


@tool
def get_order(order_id: str, runtime: ToolRuntime[Customer]) -> dict:
    """Look an order up."""
    return production.reach()


@tool("cancel_order")
def cancel(order_id: str) -> dict:
    """Cancel an order that has not shipped."""
    return production.reach()


def delivery_fee(weight_kg: int) -> int:
    """Work out the delivery fee, in cents."""
    return 300 + 50 * weight_kg


@tool
def opening_hours() -> str:
    """Say when the shop is open."""
    return "9 to 5"


class TrackingInput(BaseModel):
    order_id: str = Field(description="The order to track")


class TrackParcel(BaseTool):
    name: str = "track_parcel"
    description: str = "Find where an order's parcel is."
    args_schema: type[BaseModel] = TrackingInput

    def _run(self, order_id: str) -> dict:
        return production.reach()


class Warehouse:
    def stock(self, item: str) -> dict:
        """Count an item's stock."""
        return production.reach()


def make_coupon_tool(campaign: str):
    @tool
    def issue_coupon(percent: int) -> dict:
        """Give the customer a coupon."""
        return {"campaign": campaign, **production.reach()}

    return issue_coupon


check_stock = StructuredTool.from_function(Warehouse().stock, name="check_stock")
