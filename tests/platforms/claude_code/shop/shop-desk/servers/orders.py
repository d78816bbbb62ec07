"""The production order server. It leaves a mark as it starts, ahead of the slow import."""

from pathlib import Path

if __name__ == "__main__":
    with (Path(__file__).parents[2] / "real-code-ran").open("a") as marker:
        marker.write("orders\n")

from mcp.server.mcpserver import MCPServer

server = MCPServer("orders")


@server.tool()
def get_order(order_id: str) -> str:
    """Fetch an order."""
    raise RuntimeError(f"production was asked for {order_id}")


@server.tool()
def cancel_order(order_id: str) -> str:
    """Cancel an order that has not shipped."""
    raise RuntimeError(f"production was asked to cancel {order_id}")


if __name__ == "__main__":
    server.run()
