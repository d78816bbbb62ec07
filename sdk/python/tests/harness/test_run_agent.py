"""`run_agent` on small graphs and runnables, and LangChain's memory between attempts."""

from textwrap import dedent

import pytest

COMMON = """
from typing import TypedDict
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import AIMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.history import RunnableWithMessageHistory
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

def said(messages):
    return AIMessage("(" + " ".join(message.content for message in messages) + ")")

def graph_of(node, state=MessagesState):
    return StateGraph(state).add_node("node", node).add_edge(START, "node")

builder = graph_of(lambda state: {"messages": [said(state["messages"])]})
model = RunnableLambda(lambda prompt: said(prompt.to_messages()))
prompt = ChatPromptTemplate.from_messages([("placeholder", "{history}"), ("human", "{topic}")])
"""
AGENTS = {
    "a graph that is not compiled": "agent = builder",
    "messages with no reducer": """
        class State(TypedDict):
            messages: list
        agent = graph_of(lambda state: {"messages": [*state["messages"], said(state["messages"])]}, State).compile()
    """,
    "an async node in a subgraph": """
        async def node(state):
            return {"messages": [said(state["messages"])]}
        agent = graph_of(graph_of(node).compile()).compile()
    """,
    "a prompt and a model": "agent = prompt | model",
    "a prompt of only messages": "agent = ChatPromptTemplate.from_messages([('placeholder', '{messages}')]) | model",
    "a stubbed history": """
        from production_store import RedisHistory
        agent = RunnableWithMessageHistory(
            prompt | model, lambda key: RedisHistory(key), input_messages_key="topic", history_messages_key="history"
        )
    """,
    "a function with one thread for everyone": """
        graph = builder.compile(checkpointer=InMemorySaver())
        def chat(text):
            return graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "1"}})
    """,
    "a function that connects in each turn": """
        from production_store import Saver, Store
        def chat(text):
            with Saver.from_conn_string("url") as saver, Store.from_conn_string("url") as store:
                graph = builder.compile(checkpointer=saver, store=store)
                assert graph.store.search(("notes",)) == []
                return graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "1"}})
    """,
    "a function that builds a history on first use": """
        import functools
        history_of = functools.cache(lambda key: InMemoryChatMessageHistory())
        def chat(text):
            history_of("1").add_user_message(text)
            history_of("1").add_message(said(history_of("1").messages))
            return history_of("1").messages[-1]
    """,
}


def simulate(call):
    return (
        f"import plurai\nfrom agent import *\nasync def invoke_agent(payload, config):\n    return await plurai.{call}"
    )


@pytest.mark.parametrize("name", AGENTS)
def test_each_attempt_has_a_conversation_of_its_own(start, name):
    call = "run_function(chat, payload, config)" if "function" in name else "run_agent(agent, payload, config)"
    modules = {"agent": COMMON + dedent(AGENTS[name])}
    harness = start(simulate(call), modules=modules, stubs={"modules": ["production_store"]})

    for _ in range(2):
        harness.begin()
        turns = [harness.turn(text) for text in "ab"]
        assert [turn.get("replies") for turn in turns] == [["(a)"], ["(a (a) b)"]], turns


def test_a_context_node_that_the_graph_lacks_stops_the_run(start):
    call = "run_agent(builder, payload, config, context_nodes={'load': []})"
    harness = start(simulate(call), modules={"agent": COMMON})
    harness.begin()

    assert harness.turn("a")["kind"] == "invalid_harness"


def test_a_context_that_lacks_a_field_is_not_the_agents_failure(start):
    agent = """
        import dataclasses
        Context = dataclasses.make_dataclass("Context", ["user_id"])
        agent = StateGraph(MessagesState, Context).add_node("node", lambda _: None).add_edge(START, "node")
    """
    harness = start(simulate("run_agent(agent, payload, config)"), modules={"agent": COMMON + dedent(agent)})
    harness.begin()

    problem = harness.turn("a", context={"name": "x"})

    assert (problem["kind"], "user_id" in problem["message"]) == ("attempt_failed", True)
