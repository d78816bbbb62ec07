"""A run's result as a reply: its chain of assistant messages, tool calls and results, with each model and usage."""

from collections.abc import Iterator
from typing import Any

from agents import Agent, ItemHelpers, ModelResponse, ToolCallOutputItem
from agents.models import get_default_model
from agents.result import RunResultBase

from plurai.frameworks import approvals
from plurai.harness.messages import field
from plurai.harness.replies import parsed_arguments
from plurai.values import to_json, to_text

Message = dict[str, Any]


def reply_from(returned: object, skipped: int = 0) -> dict[str, Any] | None:
    """A resumed run repeats the model's responses from before its pause. `skipped` is their number."""
    if not isinstance(returned, RunResultBase):
        return None
    reply: dict[str, Any] = {"messages": list(_chain(returned, skipped))}
    if pending := getattr(returned, "interruptions", None):
        calls = [(item.name, parsed_arguments(item.arguments or {})) for item in pending]
        return {**reply, "interrupt": approvals.question(calls)}
    return {**reply, "output": returned.final_output}


def _chain(result: RunResultBase, skipped: int) -> Iterator[Message]:
    authors = {id(item.raw_item): item.agent for item in result.new_items}
    outputs = {
        field(item.raw_item, "call_id"): item.output
        if isinstance(item, ToolCallOutputItem)
        else field(item.raw_item, "output")
        for item in result.new_items
        if field(item.raw_item, "output") is not None
    }
    for response in result.raw_responses[skipped:]:
        author = next((authors[id(item)] for item in response.output if id(item) in authors), result.last_agent)
        yield (message := _said(response, author))
        for call in message["tool_calls"]:
            if call["id"] in outputs:
                content = to_text(to_json(outputs[call["id"]]))
                yield {"role": "tool", "tool_call_id": call["id"], "name": call["name"], "content": content}


def _said(response: ModelResponse, author: Agent[Any]) -> Message:
    model = author.model if isinstance(author.model, str) else field(author.model, "model")
    return {
        "role": "assistant",
        "id": response.response_id,
        "name": author.name,
        "content": "".join(
            ItemHelpers.extract_text(item) or ItemHelpers.extract_refusal(item) or "" for item in response.output
        ),
        "tool_calls": [
            {
                "id": call_id,
                "name": field(item, "name", "type"),
                "args": parsed_arguments(to_json(field(item, "arguments", "input", "action"))),
            }
            for item in response.output
            if (call_id := field(item, "call_id"))
        ],
        "model": model or get_default_model(),
        "usage": {"input_tokens": response.usage.input_tokens, "output_tokens": response.usage.output_tokens},
    }
