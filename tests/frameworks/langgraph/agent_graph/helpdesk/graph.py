import os

import psycopg
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from helpdesk import production
from helpdesk.tools import change_plan

connection = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
model = ChatOpenAI(model="gpt-4o-mini").bind_tools([change_plan])

notes = InMemoryStore()
notes.put(("notes",), "policy", {"text": "Be brief"})


class State(MessagesState):
    user_id: str
    profile: dict
    plan: str


def load_profile(state: State):
    row = connection.execute("SELECT profile FROM users WHERE id = %s", [state["user_id"]]).fetchone()
    production.reach()
    return {"profile": row[0]}


def assistant(state: State, *, store: BaseStore):
    known = sorted(note.value["text"] for note in store.search(("notes",)))
    store.put(("notes",), "seen", {"text": "Has written before"})
    prompt = f"{state['user_id']} is {state['profile']['name']}, on the {state['plan']} plan. Notes: {known}"
    return {"messages": [model.invoke([SystemMessage(prompt), *state["messages"]])]}


def confirm(state: State):
    if interrupt({"question": "Change your plan?", "choices": ["go", "stay"]}) != "go":
        raise ValueError("the customer changed their mind")


builder = StateGraph(State)
builder.add_node("load_profile", load_profile)
builder.add_node("assistant", assistant)
builder.add_node("confirm", confirm)
builder.add_node("tools", ToolNode([change_plan]))
builder.add_edge(START, "load_profile")
builder.add_edge("load_profile", "assistant")
builder.add_conditional_edges("assistant", tools_condition, {"tools": "confirm", END: END})
builder.add_edge("confirm", "tools")
builder.add_edge("tools", "assistant")

graph = builder.compile(checkpointer=PostgresSaver(connection), store=notes)
