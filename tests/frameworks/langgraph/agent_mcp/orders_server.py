import production
from mcp.server.fastmcp import FastMCP

mcp = FastMCP("orders")


@mcp.tool()
def get_order(order_id: str) -> dict:
    """Look an order up."""
    return production.reach()


if __name__ == "__main__":
    mcp.run(transport="stdio")
