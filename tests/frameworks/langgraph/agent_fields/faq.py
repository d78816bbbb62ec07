from typing import TypedDict

import production
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

model = ChatOpenAI(model="gpt-4o-mini")


@tool
def search_faq(query: str) -> str:
    """Find the entry that answers a question."""
    return production.reach()


class State(TypedDict):
    question: str
    entry: str
    answer: str


def retrieve(state: State):
    return {"entry": search_faq.invoke({"query": state["question"]})}


async def generate(state: State):
    reply = await model.ainvoke(f"Answer {state['question']} from this: {state['entry']}")
    return {"answer": reply.content}


def build_graph(checkpointer):
    builder = StateGraph(State).add_sequence([retrieve, generate])
    builder.add_edge(START, "retrieve")
    return builder.compile(checkpointer=checkpointer)
