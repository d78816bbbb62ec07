"""One form for the chat messages of LangChain, OpenAI and Anthropic, as objects, dicts or pairs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_ROLES = {"ai": "assistant", "AIMessageChunk": "assistant", "model": "assistant", "human": "user"}
_TEXT_PARTS = ("text", "output_text", "input_text", "refusal")


class ChatMessage(NamedTuple):
    role: str
    text: str
    id: str | None
    source: object

    @classmethod
    def read(cls, message: Any) -> "ChatMessage":
        if isinstance(message, str):
            return cls("assistant", message, None, message)
        if isinstance(message, tuple):
            message = {"role": message[0], "content": message[1]}
        role = field(message, "role", "type")
        if role is None:
            raise TypeError(f"a {type(message).__name__} without a role is not a message")
        content = field(message, "content", "refusal")
        parts = content if isinstance(content, list | tuple) else [content]
        if any(field(part, "type") == "tool_result" for part in parts):
            role = "tool"
        return cls(_ROLES.get(role, role), "".join(map(_text, parts)), field(message, "id"), message)

    def usage(self) -> dict[str, Any] | None:
        metadata = field(self.source, "response_metadata")
        counts = field(self.source, "usage_metadata", "usage") or field(metadata, "token_usage", "usage")
        model = field(metadata, "model_name", "model") or field(self.source, "model")
        return usage_entry(counts, model) if counts else None


def is_chat_message(value: object) -> bool:
    role = field(value, "role", "type")
    return isinstance(role, str) and _ROLES.get(role, role) in ("system", "developer", "user", "assistant", "tool")


def usage_entry(counts: object, model: object) -> dict[str, Any]:
    return {
        "model": str(model or "unknown"),
        "input_tokens": int(field(counts, "input_tokens", "prompt_tokens") or 0),
        "output_tokens": int(field(counts, "output_tokens", "completion_tokens") or 0),
    }


def field(record: object, *names: str) -> Any:
    """The first of these keys or attributes that is there, and not None."""
    for name in names:
        value = record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)
        if value is not None:
            return value
    return None


def _text(part: object) -> str:
    if isinstance(part, str):
        return part
    return str(field(part, "text", "refusal") or "") if field(part, "type") in _TEXT_PARTS else ""
