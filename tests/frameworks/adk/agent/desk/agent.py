from google.adk.agents import Agent
from google.adk.tools import AgentTool, FunctionTool

from .tools import GiftCards, PolicySearch, cancel_order, get_order, shipping_fee, stock_checker


def only_own_orders(tool, args, tool_context):
    if args.get("order_id") == "o_0":
        return {"error": "that order is another customer's"}
    return None


def explain(tool, args, tool_context, error):
    return {"failure": str(error)}


storekeeper = Agent(
    name="storekeeper",
    model="gemini-2.5-flash-lite",
    description="Knows the stock.",
    instruction="You count stock.",
    tools=[stock_checker("north")],
)

cancellations = Agent(
    name="cancellations",
    model="gemini-2.5-pro",
    description="Cancels orders.",
    instruction="You cancel orders.",
    tools=[get_order, FunctionTool(cancel_order, require_confirmation=True)],
)

root_agent = Agent(
    name="desk",
    model="gemini-2.5-flash",
    instruction="You help customer {customer_id}. Order [{user:last_order?}] was [{last_status?}].",
    tools=[get_order, shipping_fee, PolicySearch(), GiftCards(tool_name_prefix="gift"), AgentTool(agent=storekeeper)],
    sub_agents=[cancellations],
    before_tool_callback=only_own_orders,
    on_tool_error_callback=explain,
)
