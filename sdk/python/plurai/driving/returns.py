"""Finding the reply, and the conversation so far, in what an agent's own function returned."""

from collections.abc import Mapping
from typing import Any

from plurai import frameworks
from plurai.harness.messages import ChatMessage, field, is_chat_message
from plurai.values import contents_of, to_json, to_text

_TEXT_FIELDS = ("output", "reply", "answer", "response", "result", "content", "text", "message")


def split(returned: Any) -> tuple[Any, list[Any] | None]:
    """The reply and the history of a pair, in either order. Anything else is all reply."""
    if isinstance(returned, tuple) and len(returned) == 2:
        for reply, history in (returned, returned[::-1]):
            if _is_chat(history):
                return reply or history, history
    return returned, None


def as_reply(returned: Any, is_pipeline: bool) -> dict[str, Any]:
    if reply := frameworks.reply_from(returned):
        return reply
    if isinstance(choices := field(returned, "choices"), list) and choices and field(choices[0], "message"):
        return {"output": ChatMessage.read(field(choices[0], "message")).text}
    if isinstance(text := field(returned, "output_text"), str):
        return {"output": text}
    if is_chat_message(returned):
        return {"output": ChatMessage.read(returned).text}
    if _is_chat(returned):
        return {"messages": list(returned)}
    if is_pipeline:
        return {"output": returned}
    fields = contents_of(returned) or returned
    if isinstance(fields, Mapping):
        pause = {key: fields[key] for key in ("interrupt", "__interrupt__", "render_actions") if key in fields}
        if texts := [fields[key] for key in _TEXT_FIELDS if isinstance(fields.get(key), str)]:
            return {**pause, "output": texts[0]}
        if pause or _is_chat(fields.get("messages")):
            return {**pause, "messages": fields.get("messages")}
    return {"output": "" if returned is None else to_text(to_json(returned))}


def text_of_piece(piece: Any) -> str:
    """Of a stream: a text, or a chunk from a chat model."""
    if isinstance(piece, str):
        return piece
    choices = field(piece, "choices")
    text = field(field(choices[0], "delta") if choices else piece, "content")
    return text if isinstance(text, str) else ""


def next_history(before: list[Any], after: list[Any], said: list[Any], reply: Mapping[str, Any]) -> list[Any]:
    """Adds what the function left to its caller. `said` is the user's message, unless `before` has it."""
    messages = reply.get("messages") or []
    if after == before and messages:
        read, known = list(map(_gist, messages)), [gist for gist in map(_gist, before + said) if gist[0] == "user"]
        # The whole conversation has every user message so far, or at least more than this turn's.
        asked = [gist for gist in read if gist[0] == "user"]
        if len(asked) > 1 or asked == known:
            return [*(m for m in before[:1] if _gist(m)[0] == "system" != read[0][0]), *messages]
        return (
            [*before, *messages]
            if said and asked
            else [*before, *said, *(m for m in messages if _gist(m)[0] != "user")]
        )
    history = [*before, *said] if after == before else list(after)
    text = reply.get("output")
    is_answered = bool(history) and _gist(history[-1])[0] == "assistant" and after != before
    return [*history, {"role": "assistant", "content": text}] if isinstance(text, str) and not is_answered else history


def _gist(message: Any) -> tuple[str, str]:
    return ChatMessage.read(message)[:2] if field(message, "role", "type") or isinstance(message, tuple) else ("", "")


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_chat_message, value))
