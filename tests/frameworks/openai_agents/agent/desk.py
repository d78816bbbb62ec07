from agents import Agent, RunContextWrapper, function_tool
from tools import DeskContext, Wallet, cancel, get_order, policies, shipping_fee, tracker_for


def instructions(ctx: RunContextWrapper[DeskContext], agent: Agent[DeskContext]) -> str:
    return f"You help customer {ctx.context.customer_id}. The last order was {ctx.context.last_status}."


courier = Agent(name="Courier", instructions="You find parcels.", model="gpt-4.1-nano", tools=[tracker_for("post")])

cancellations = Agent[DeskContext](
    name="Cancellations",
    handoff_description="Cancels orders.",
    instructions=instructions,
    model="gpt-4.1",
    tools=[get_order, cancel],
)

triage_agent = Agent[DeskContext](
    name="Triage",
    instructions=instructions,
    model="gpt-4.1-mini",
    tools=[
        get_order,
        policies,
        shipping_fee,
        function_tool(Wallet("EUR").gift_balance),
        courier.as_tool(tool_name="ask_courier", tool_description="Ask where a parcel is."),
    ],
    handoffs=[cancellations],
)
