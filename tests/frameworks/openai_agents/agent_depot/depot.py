import sys

import backend
from agents import Agent, CustomTool, ShellCommandRequest, ShellTool
from agents.mcp import MCPServerStdio


async def run_commands(request: ShellCommandRequest) -> str:
    return backend.request(f"/shell/{request.data.action.commands}")


async def run_query(ctx, text: str) -> str:
    return backend.request(f"/sql/{text}")


parcels = MCPServerStdio(name="parcels", params={"command": sys.executable, "args": ["parcel_server.py"]})

agent = Agent(
    name="Depot",
    instructions="You work at the depot.",
    model="gpt-4.1",
    mcp_servers=[parcels],
    tools=[
        ShellTool(executor=run_commands),
        CustomTool(name="run_sql", description="Query the depot's database.", on_invoke_tool=run_query),
    ],
)
