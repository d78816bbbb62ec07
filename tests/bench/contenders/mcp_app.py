"""baseline_app.py's worlds and tools, served by the official Python SDK's MCP server.

It is set up for speed: stateless, with JSON replies, async tools, ready-made results and no log. As in Mockyard, the
URL names the session, a token is checked, arguments are validated, and a result is both text and structured content.
"""

from collections.abc import Callable
from typing import Any

import orjson
from fastapi import Request
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent

from . import baseline_app
from .baseline_app import Session, session_of

server = MCPServer("retail", log_level="ERROR")


def answer(context: Context, work: Callable[[Session], Any]) -> CallToolResult:
    request: Request = context.request_context.request  # type: ignore[assignment]
    session = session_of(request)
    record = work(session)
    session.seq += 1
    text = TextContent(type="text", text=orjson.dumps(record).decode())
    return CallToolResult(content=[text], structured_content=record)


@server.tool()
async def get_order_details(context: Context, order_id: str) -> CallToolResult:
    return answer(context, lambda session: session.get("order", order_id))


@server.tool()
async def get_user_details(context: Context, user_id: str) -> CallToolResult:
    return answer(context, lambda session: session.get("user", user_id))


@server.tool()
async def get_product_details(context: Context, product_id: str) -> CallToolResult:
    return answer(context, lambda session: session.get("product", product_id))


@server.tool()
async def modify_pending_order_address(
    context: Context, *, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> CallToolResult:
    address = {"address1": address1, "address2": address2, "city": city, "state": state, "country": country, "zip": zip}
    return answer(context, lambda session: session.move(order_id, address))


app = server.streamable_http_app(streamable_http_path="/sessions/{id}/mcp", json_response=True, stateless_http=True)
# Opening and deleting sessions.
app.mount("/", baseline_app.app)
