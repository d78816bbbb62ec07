from typing import Annotated

import backend
from llama_index.core.query_engine import CustomQueryEngine
from llama_index.core.tools import FunctionTool, QueryEngineTool
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from llama_index.core.workflow import Context


async def get_order(ctx: Context, order_id: Annotated[str, "The order's id"]) -> dict:
    """Fetch an order by its id."""
    order = backend.request(f"/orders/{order_id}")
    async with ctx.store.edit_state() as stored:
        stored["state"]["status"] = order["status"]
    return order


def _cancel(order_id: str, api_key: str, reason: str = "unwanted") -> str:
    """Cancel an order that has not shipped."""
    return backend.request(f"/orders/{order_id}/cancel?reason={reason}&key={api_key}")


cancel_tool = FunctionTool.from_defaults(_cancel, name="cancel_order", partial_params={"api_key": "test"})


class CarrierToolSpec(BaseToolSpec):
    spec_functions = ["track_parcel"]  # noqa: RUF012

    def __init__(self, carrier: str):
        self.carrier = carrier

    def track_parcel(self, order_id: str) -> str:
        """Say where an order's parcel is."""
        return backend.request(f"/{self.carrier}/{order_id}")


class PolicyEngine(CustomQueryEngine):
    def custom_query(self, query_str: str) -> str:
        return backend.request(f"/policies?q={query_str}")


policy_tool = QueryEngineTool.from_defaults(PolicyEngine(), name="search_policies", description="The shop's rules.")


def fee_tool(base: int) -> FunctionTool:
    def shipping_fee(kilos: int) -> int:
        """Work out the fee for a parcel."""
        if kilos < 1:
            raise ValueError("a parcel weighs something")
        return base + 2 * kilos

    return FunctionTool.from_defaults(fn=shipping_fee)
