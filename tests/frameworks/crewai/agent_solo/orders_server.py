import backend
from mcp.server.mcpserver import MCPServer

server = MCPServer("orders")


@server.tool()
def get_order(order_id: str) -> str:
    """Fetch an order by its id."""
    return backend.request(f"/orders/{order_id}")


if __name__ == "__main__":
    server.run()
