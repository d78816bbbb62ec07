import backend
from mcp.server.mcpserver import MCPServer

server = MCPServer("parcels")


@server.tool()
def track_parcel(order_id: str) -> str:
    """Say where an order's parcel is."""
    return backend.request(f"/parcels/{order_id}")


@server.tool()
def opening_hours(city: str) -> str:
    """Say when a depot is open."""
    return f"{city}: 9 to 5"


server.run()
