import sys

from mcp import StdioServerParameters, stdio_client
from strands import Agent
from strands.models.openai import OpenAIModel
from strands.tools.mcp import MCPClient
from strands.vended_interventions.hitl import HumanInTheLoop

model = OpenAIModel(model_id="gpt-4o-mini")
orders = MCPClient(lambda: stdio_client(StdioServerParameters(command=sys.executable, args=["orders_server.py"])))

writer = Agent(name="writer", description="Words a reply kindly.", model=model)
desk = Agent(
    model=model,
    tools=[orders, writer.as_tool(preserve_context=True)],
    interventions=[HumanInTheLoop(allowed_tools=["writer"])],
)

if __name__ == "__main__":
    desk("Where is my order?")
