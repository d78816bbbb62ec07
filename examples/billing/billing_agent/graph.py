"""The agent. It stops for the customer's approval before a refund."""

import os
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from billing_agent.tools import TOOLS, refund_invoice

PROMPT = "You are a billing support agent. The customer is {user_id}. Look an invoice up before you refund it."

model = ChatOpenAI(model=os.environ.get("BILLING_MODEL", "gpt-4o-mini")).bind_tools(TOOLS)


class State(MessagesState):
    plan: str


def assistant(state: State, config: RunnableConfig) -> dict[str, Any]:
    prompt = PROMPT.format(user_id=config["configurable"]["user_id"])
    if plan := state.get("plan"):
        prompt += f" They have just moved to the {plan} plan."
    return {"messages": [model.invoke([SystemMessage(prompt), *state["messages"]])]}


def route(state: State) -> str:
    names = {call["name"] for call in getattr(state["messages"][-1], "tool_calls", ())}
    if not names:
        return END
    return "approved_tools" if refund_invoice.name in names else "tools"


builder = StateGraph(State)
builder.add_node("assistant", assistant)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_node("approved_tools", ToolNode(TOOLS))
builder.add_edge(START, "assistant")
builder.add_conditional_edges("assistant", route, ["tools", "approved_tools", END])
builder.add_edge("tools", "assistant")
builder.add_edge("approved_tools", "assistant")
graph = builder.compile(checkpointer=InMemorySaver(), interrupt_before=["approved_tools"])
