import sys

from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from llama_index.llms.openai import OpenAI
from llama_index.tools.mcp import BasicMCPClient, McpToolSpec


async def close_case(ctx: Context) -> str:
    """Close the case, once the customer agrees."""
    answer = await ctx.wait_for_event(
        HumanResponseEvent,
        waiter_id="close",
        waiter_event=InputRequiredEvent(prefix="May I close the case?", desk="front"),
        requirements={"desk": "front"},
    )
    return "closed" if answer.response == "yes" else "left open"


async def build_team() -> AgentWorkflow:
    llm = OpenAI(model="gpt-4o-mini")
    orders = McpToolSpec(client=BasicMCPClient(sys.executable, args=["orders_server.py"]))
    desk = FunctionAgent(name="desk", description="Greets customers.", tools=[close_case], llm=llm, streaming=False)
    clerk = ReActAgent(
        name="clerk", description="Looks orders up.", tools=await orders.to_tool_list_async(), llm=llm, streaming=False
    )
    return AgentWorkflow(agents=[desk, clerk], root_agent="desk")
