"""Turning what `invoke_agent` returned into the protocol's `reply`."""

import json
from collections.abc import Mapping
from typing import Any, TypeGuard

from plurai.harness.history import History
from plurai.harness.messages import ChatMessage, field, is_chat_message, usage_entry
from plurai.problem import HarnessError
from plurai.values import to_json

_CONTENT_KEYS = ("messages", "output", "interrupt", "__interrupt__")


class Conversation:
    """One attempt's replies."""

    def __init__(self, is_dialog: bool) -> None:
        self._is_dialog = is_dialog
        self._history = History()
        self._is_interrupted = False

    def payload(self, sent: Mapping[str, Any]) -> dict[str, Any]:
        """What `invoke_agent` gets. Words that follow an interrupt answer it, unless the turn has a choice."""
        is_answer = self._is_interrupted and "message" in sent
        return {"interrupt_choice": sent["message"], **sent} if is_answer else dict(sent)

    def reply(self, payload: Mapping[str, Any], returned: object) -> dict[str, Any]:
        returned = _as_mapping(returned)
        if not _has_content(returned):
            raise _not_a_reply(returned)

        messages = [ChatMessage.read(message) for message in _listed(returned.get("messages"))]
        is_resuming = self._is_interrupted or "interrupt_choice" in payload
        new = self._history.new_in(messages, None if is_resuming else payload.get("message"))
        said = [message for message in new if message.role == "assistant"]
        replies = [message.text for message in said if message.text.strip()]

        output = to_json(returned.get("output"))
        if self._is_dialog and isinstance(output, str) and output.strip() and output not in replies:
            replies.append(output)
        if not self._is_dialog and "output" not in returned and replies:
            output = replies[-1]

        interrupt = _interrupt(returned)
        self._is_interrupted = interrupt is not None
        usage = [usage_entry(entry, field(entry, "model")) for entry in _listed(returned.get("usage"))]
        return {
            "replies": replies,
            "output": output,
            "interrupt": interrupt,
            "render_actions": [_render_action(action) for action in _listed(returned.get("render_actions"))],
            "tool_trail": [_dispatch(entry) for entry in _listed(returned.get("tool_trail"))],
            "usage": usage or [entry for message in said if (entry := message.usage())],
        }


def _as_mapping(returned: object) -> object:
    if isinstance(returned, str):
        return {"output": returned}
    if type(returned).__name__ == "GraphOutput":  # LangGraph's, with `version="v2"`.
        state, interrupts = field(returned, "value"), field(returned, "interrupts")
        fields = state if isinstance(state, Mapping) else getattr(state, "__dict__", {})
        return {**fields, "__interrupt__": interrupts} if interrupts else fields
    messages = returned if isinstance(returned, list) else [returned]
    is_chat = bool(messages) and all(map(is_chat_message, messages))
    return {"messages": messages} if is_chat and not _has_content(returned) else returned


def _has_content(returned: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(returned, Mapping) and any(key in returned for key in _CONTENT_KEYS)


def _not_a_reply(returned: object) -> HarnessError:
    what = f"a mapping with the keys {list(returned)}" if isinstance(returned, Mapping) else type(returned).__name__
    hint = "Return a string, or a mapping with `messages` or `output`."
    return HarnessError("attempt_failed", f"invoke_agent returned {what}, which is not a reply", hint)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _interrupt(returned: Mapping[str, Any]) -> Any:
    pending = returned.get("interrupt")
    if pending is None or pending is False:
        pending = returned.get("__interrupt__") or None
    first = pending[0] if isinstance(pending, list | tuple) and pending else pending
    if type(first).__name__ == "Interrupt":  # LangGraph's. One that asks nothing is pending all the same.
        pending = {} if field(first, "value") is None else field(first, "value")
    return to_json(pending)


def _render_action(action: object) -> dict[str, Any]:
    fields = {"name": action} if isinstance(action, str) else to_json(action)
    name_key = next((key for key in ("name", "action", "type") if key in fields), None)
    if name_key is None:
        raise ValueError(f"a render action has no name: {fields}")
    name = fields.pop(name_key)
    return {"name": str(name), "args": fields.get("args", fields)}


def _dispatch(entry: object) -> dict[str, Any]:
    name = entry if isinstance(entry, str) else field(entry, "tool", "name")
    if name is None:
        raise ValueError(f"an entry of tool_trail names no tool: {entry}")
    args = to_json(field(entry, "args", "arguments")) or {}
    return {"tool": str(name), "args": parsed_arguments(args), "result": to_json(field(entry, "result"))}


def parsed_arguments(args: Any) -> Any:
    """OpenAI's tool calls hold their arguments as JSON text."""
    try:
        return to_json(json.loads(args)) if isinstance(args, str) else args
    except ValueError:
        return args
