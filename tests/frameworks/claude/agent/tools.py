from typing import Any

import backend
from claude_agent_sdk import create_sdk_mcp_server, tool


def text(value: object) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": str(value)}]}


@tool("get_order", "Fetch an order.", {"order_id": str})
async def get_order(args: dict[str, Any]) -> dict[str, Any]:
    return text(backend.request(f"/orders/{args['order_id']}"))


@tool(
    "cancel_order",
    "Cancel an order that has not shipped.",
    {
        "type": "object",
        "properties": {"order_id": {"type": "string"}, "reason": {"type": "string", "default": "unwanted"}},
        "required": ["order_id"],
    },
)
async def cancel(args: dict[str, Any]) -> dict[str, Any]:
    return text(backend.request(f"/orders/{args['order_id']}/cancel"))


@tool("shipping_fee", "Work out the fee for a parcel.", {"kilos": int})
async def shipping_fee(args: dict[str, Any]) -> dict[str, Any]:
    if args["kilos"] <= 0:
        raise ValueError("a parcel weighs something")
    return text(4 + 2 * args["kilos"])


def policy_search(index: str):
    @tool("search_policies", "Search the shop's policies.", {"input": str})
    async def search(args: dict[str, Any]) -> dict[str, Any]:
        return text(backend.request(f"/{index}?q={args['input']}"))

    return search


shop = create_sdk_mcp_server(name="shop", tools=[get_order, cancel, shipping_fee, policy_search("policies")])
