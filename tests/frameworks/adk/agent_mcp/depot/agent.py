import sys
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from mcp import StdioServerParameters

server = StdioServerParameters(command=sys.executable, args=[str(Path(__file__).parent / "parcel_server.py")])

root_agent = LlmAgent(
    name="depot",
    model="gemini-2.5-flash",
    instruction="You work at the depot.",
    tools=[McpToolset(connection_params=StdioConnectionParams(server_params=server, timeout=30))],
)

app = App(name="depot", root_agent=root_agent)
