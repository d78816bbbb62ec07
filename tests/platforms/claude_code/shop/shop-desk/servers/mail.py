"""The production mail server. It leaves a mark as it starts, ahead of the slow import."""

from pathlib import Path

if __name__ == "__main__":
    with (Path(__file__).parents[2] / "real-code-ran").open("a") as marker:
        marker.write("mail\n")

from mcp.server.mcpserver import MCPServer

server = MCPServer("mail")


@server.tool()
def send_mail(text: str) -> str:
    """Write to the customer."""
    raise RuntimeError(f"production was asked to send {text}")


if __name__ == "__main__":
    server.run()
