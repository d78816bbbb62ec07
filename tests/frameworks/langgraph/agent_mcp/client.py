import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient

SERVER = Path(__file__).with_name("orders_server.py")


async def build_agent():
    client = MultiServerMCPClient({"orders": {"transport": "stdio", "command": sys.executable, "args": [str(SERVER)]}})
    return create_agent("anthropic:claude-sonnet-4-5", await client.get_tools())
