"""A run's events as a reply."""

from collections.abc import Sequence
from typing import Any

from google.adk.events import Event
from google.adk.models.llm_response import LlmResponse
from google.genai.types import FunctionCall

from plurai.frameworks import approvals

CONFIRMATION = "adk_request_confirmation"
_INPUT = "adk_request_input"


def reply_from(returned: object) -> dict[str, Any] | None:
    events: list[Any] = returned if isinstance(returned, list) else [returned]
    if not events or not all(isinstance(event, Event) for event in events):
        return None
    whole = [event for event in events if not event.partial]
    reply: dict[str, Any] = {"messages": [_message(event) for event in whole if event.content]}
    if pending := questions_in(whole):
        reply["interrupt"] = _question(pending)
    elif whole and whole[-1].output is not None:  # Of a workflow's last node.
        reply["output"] = whole[-1].output
    return reply


def questions_in(events: Sequence[Event]) -> list[FunctionCall]:
    """What the next message answers: all the confirmations that are pending, or else one request for input."""
    calls = [call for event in events for call in event.get_function_calls()]
    return [call for call in calls if call.name == CONFIRMATION] or [call for call in calls if call.name == _INPUT][:1]


def counts_in(response: LlmResponse) -> dict[str, int] | None:
    if not (usage := response.usage_metadata):
        return None
    written = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return {"input_tokens": usage.prompt_token_count or 0, "output_tokens": written}


def _question(pending: list[FunctionCall]) -> object:
    if pending[0].name == _INPUT:
        return {key: value for key, value in (pending[0].args or {}).items() if value and key != "interruptId"}
    calls = [(request.args or {})["originalFunctionCall"] for request in pending]
    return approvals.question((call["name"], call.get("args") or {}) for call in calls)


def _message(event: Event) -> dict[str, Any]:
    parts = (event.content and event.content.parts) or []
    return {
        "role": "user" if event.author == "user" else "tool" if event.get_function_responses() else "assistant",
        "id": event.id,
        "content": "".join(part.text for part in parts if part.text and not part.thought),
        "model": event.model_version,
        "usage": counts_in(event),
    }
