"""Giving `ClaudeAgentOptions` their turns. Each is one CLI process, which resumes the session of the last."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from claude_agent_sdk import AssistantMessage, ClaudeAgentOptions, Message, ResultMessage, TextBlock, query

from plurai.driving.turn import Turn
from plurai.frameworks.attachments import Attachment, attachments_of


async def run_turn(agent: ClaudeAgentOptions, turn: Turn) -> dict[str, Any]:
    sessions: list[str] = turn.keep(__name__, list)
    options = replace(agent, resume=next(reversed(sessions), None), session_id=None, continue_conversation=False)
    messages = [message async for message in query(prompt=_prompt(turn), options=options)]
    sessions += [message.session_id for message in messages if isinstance(message, ResultMessage)]
    reply = reply_from(messages) or {"messages": []}
    return {**reply, "messages": [{"role": "user", "content": turn.text}, *reply["messages"]]}


def reply_from(returned: object) -> dict[str, Any] | None:
    messages = returned if isinstance(returned, list) else [returned]
    if not messages or not all(isinstance(message, Message) for message in messages):
        return None
    # A subagent speaks to the agent, and not to the user.
    said = [message for message in messages if isinstance(message, AssistantMessage) and not message.parent_tool_use_id]
    reply: dict[str, Any] = {"messages": [{"role": "assistant", "id": m.uuid, "content": _text(m)} for m in said]}
    for result in (message for message in messages if isinstance(message, ResultMessage)):
        if result.is_error:
            raise RuntimeError(f"the Claude CLI failed with {result.subtype}: {result.result or result.errors}")
        reply["output"] = result.result if result.structured_output is None else result.structured_output
    return reply


def _text(message: AssistantMessage) -> str:
    return "".join(block.text for block in message.content if isinstance(block, TextBlock))


async def _prompt(turn: Turn) -> AsyncIterator[dict[str, Any]]:
    text, files = turn.text or "", [_block(file) for file in attachments_of(turn)]
    content = [*files, {"type": "text", "text": text}] if files else text
    yield {"type": "user", "message": {"role": "user", "content": content}, "parent_tool_use_id": None}


def _block(file: Attachment) -> dict[str, Any]:
    data = {"type": "base64", "media_type": file.media_type, "data": file.base64}
    kind = "image" if file.media_type.startswith("image/") else "document"
    return {"type": kind, "source": data if file.base64 else {"type": "url", "url": file.url}}
