from google.adk.tools import BaseTool, FunctionTool, ToolContext
from google.adk.tools.base_toolset import BaseToolset
from google.genai import types

from . import backend


def get_order(order_id: str, tool_context: ToolContext) -> dict:
    """Fetch an order.

    Args:
        order_id: The id on the receipt.
    """
    order = backend.request(f"/orders/{order_id}")
    tool_context.state["last_status"] = order["status"]
    tool_context.state["user:last_order"] = order["id"]
    return order


async def cancel_order(order_id: str, reason: str = "unwanted") -> str:
    """Cancel an order that has not shipped."""
    return backend.request(f"/orders/{order_id}/cancel?reason={reason}")


def shipping_fee(kilos: int) -> int:
    """Work out the fee for a parcel."""
    if kilos <= 0:
        raise ValueError("a parcel weighs something")
    return 4 + 2 * kilos


def stock_checker(warehouse: str):
    def check_stock(sku: str) -> str:
        """Count an article's stock."""
        return backend.request(f"/{warehouse}/{sku}")

    return check_stock


class PolicySearch(BaseTool):
    def __init__(self):
        super().__init__(name="search_policies", description="Search the shop's policies.")

    def _get_declaration(self):
        words = types.Schema(type=types.Type.STRING)
        parameters = types.Schema(type=types.Type.OBJECT, properties={"input": words}, required=["input"])
        return types.FunctionDeclaration(name=self.name, description=self.description, parameters=parameters)

    async def run_async(self, *, args, tool_context):
        return backend.request(f"/policies?q={args['input']}")


class GiftCards(BaseToolset):
    def balance(self, card: str) -> str:
        """Read what is left on a gift card."""
        return backend.request(f"/cards/{card}")

    async def get_tools(self, readonly_context=None):
        return [FunctionTool(self.balance)]
