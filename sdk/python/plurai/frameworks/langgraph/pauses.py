"""Where a graph has stopped, and how a user's answer moves it on."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph.types import StateSnapshot

from plurai.frameworks import approvals


def messages_in(state: object) -> list[Any]:
    if isinstance(state, list):
        return state
    return list(state.get("messages", ()) if isinstance(state, dict) else getattr(state, "messages", ()))


def reviewed_calls(value: object) -> list[tuple[str, object]]:
    """The calls that an interrupt of LangChain's `HumanInTheLoopMiddleware` asks about."""
    requests = value["action_requests"] if isinstance(value, dict) and "review_configs" in value else ()
    return [(request["name"], request["args"]) for request in requests]


def answer_to(value: object, choice: object) -> object:
    """What resumes an interrupt. That middleware takes nothing but a decision for each call."""
    calls = reviewed_calls(value)
    if not calls or isinstance(choice, dict):
        return choice
    refusal = {"type": "reject", "message": approvals.refusal(choice)}
    return {"decisions": [{"type": "approve"} if approvals.is_approval(choice) else refusal for _ in calls]}


@dataclass(frozen=True)
class Breakpoint:
    """A stop at `interrupt_before` or `interrupt_after`. It asks nothing, and any resume value runs the next node."""

    graph: Any
    state: StateSnapshot

    @classmethod
    def innermost(cls, graph: Any, state: StateSnapshot) -> "Breakpoint":
        for task in state.tasks:
            if isinstance(task.state, StateSnapshot) and task.state.next:
                return cls.innermost(dict(graph.get_subgraphs())[task.name], task.state)
        return cls(graph, state)

    @property
    def pending_calls(self) -> list[ToolCall]:
        answered = set()
        for message in reversed(messages_in(self.state.values)):
            if isinstance(message, AIMessage):
                return [call for call in message.tool_calls if call["id"] not in answered]
            answered.add(getattr(message, "tool_call_id", None))
        return []

    def question(self) -> dict[str, Any]:
        calls = [(call["name"], call["args"]) for call in self.pending_calls]
        return approvals.question(calls) if calls else {"before": list(self.state.next)}

    def refusals(self, choice: object) -> list[ToolMessage]:
        text = approvals.refusal(choice)
        return [
            ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error") for call in self.pending_calls
        ]

    def tool_node(self) -> str:
        """The node that would run the pending calls. Writing refusals in its name makes the graph skip it."""
        wanted = {call["name"] for call in self.pending_calls}

        def likelihood(name: str) -> tuple[bool, bool, bool, bool]:
            holds_tool = not wanted.isdisjoint(getattr(self.graph.nodes[name].bound, "tools_by_name", ()))
            is_next = name in self.state.next
            return holds_tool and is_next, holds_tool, "tool" in name.lower() and is_next, is_next

        return str(max(self.graph.nodes, key=likelihood))
