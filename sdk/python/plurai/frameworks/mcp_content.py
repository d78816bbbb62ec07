"""MCP's form for a tool's result, in both directions."""

from typing import Any

from plurai.harness.messages import field
from plurai.values import to_text


def text_block(result: object) -> dict[str, Any]:
    return {"type": "text", "text": to_text(result)}


def result_in(returned: object) -> object:
    """The text of a result, or of its content, if it has nothing else. An observed one is searched for records."""
    content = field(returned, "content") or returned
    blocks = content if isinstance(content, list) else [content]
    texts = [field(block, "text") for block in blocks if field(block, "type") == "text"]
    if not texts or len(texts) < len(blocks):
        return returned
    return texts[0] if len(texts) == 1 else texts
