from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRequest, dynamic_prompt
from langgraph.checkpoint.memory import InMemorySaver

from shop import tools


@dynamic_prompt
def greet_by_name(request: ModelRequest) -> str:
    return f"You help {request.runtime.context.user_name} with their orders."


agent = create_agent(
    "openai:gpt-4o-mini",
    tools=[
        tools.get_order,
        tools.cancel,
        tools.delivery_fee,
        tools.opening_hours,
        tools.TrackParcel(),
        tools.check_stock,
        tools.make_coupon_tool("spring"),
    ],
    middleware=[greet_by_name, HumanInTheLoopMiddleware(interrupt_on={"cancel_order": True})],
    context_schema=tools.Customer,
    checkpointer=InMemorySaver(),
)
