"""A turn's files reach the agent, or else the attempt is an error."""

import pytest

PARTS = [
    {"type": "text", "text": "Read this"},
    {"type": "file", "file": {"filename": "bill.txt", "file_data": "data:text/plain;base64,aGk="}},
]
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
class State(TypedDict):
    messages: list
    question: str
graph = StateGraph(State).add_node("ask", lambda state: interrupt("Sure?")).add_edge(START, "ask")
"""
CHAIN = """
from langchain_core.prompts import ChatPromptTemplate
def chain(message): return ChatPromptTemplate([message]) | (lambda prompt: str(prompt.messages[-1].content))
"""


def started(start, call, set_up=""):
    harness = start(f"import plurai\n{set_up}\nasync def invoke_agent(*turn): return await plurai.{call}")
    harness.begin()
    return harness


def assert_undeliverable(problem, carrier):
    message = f"the harness cannot give the agent bill.txt: {carrier} has no place for files"
    assert (problem["type"], problem["kind"], problem["message"]) == ("problem", "attempt_failed", message)


@pytest.mark.parametrize(
    ("call", "set_up", "carrier"),
    [
        ("run_function(respond, *turn)", "def respond(text): return text", "the call of respond"),
        ("run_console(lambda: [input(), input()], *turn)", "", "a console program's input"),
        ("run_agent(chain(('human', '{input}')), *turn)", CHAIN, "the chain's input"),
        ("run_agent(graph, *turn, message='question')", GRAPH, "the state's `question`"),
    ],
    ids=["function", "console", "chain", "graph"],
)
def test_an_agent_that_takes_only_text_is_not_run_without_its_file(start, call, set_up, carrier):
    harness = started(start, call, set_up)
    assert harness.turn("Read this", parts=PARTS[:1])["type"] == "reply"
    harness.begin()
    assert_undeliverable(harness.turn("Read this", parts=PARTS), carrier)


def test_a_file_cannot_go_with_the_answer_to_an_interrupt(start):
    harness = started(start, "run_agent(graph, *turn)", GRAPH)
    assert harness.turn("Read this", parts=PARTS)["interrupt"] == "Sure?"
    assert_undeliverable(harness.turn("Read this", parts=PARTS), "the answer to an interrupt")


@pytest.mark.parametrize(
    ("call", "set_up"),
    [
        ("run_function(lambda past: str(past[-1]['content']), *turn, history='past')", ""),
        ("run_agent(chain(('placeholder', '{messages}')), *turn)", CHAIN),
    ],
    ids=["function", "chain"],
)
def test_an_agent_that_takes_messages_gets_the_file(start, call, set_up):
    assert started(start, call, set_up).turn("Read this", parts=PARTS)["replies"] == [str(PARTS)]
