"""Giving an `Agent` its turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agents import Agent, Runner, RunResult, RunState

from plurai.driving import attempt
from plurai.driving.turn import ANSWER, Turn
from plurai.frameworks import approvals
from plurai.frameworks.attachments import attachments_of
from plurai.frameworks.openai_agents import servers
from plurai.frameworks.openai_agents.chain import reply_from


@dataclass
class _Conversation:
    context: object
    last: RunResult | None = None


async def run_turn(
    agent: Agent[Any], turn: Turn, context: Callable[..., object] = dict, **options: Any
) -> dict[str, Any]:
    """`context` is the class of the run context. `options` go to `Runner.run`."""
    conversation = turn.keep(__name__, lambda: _Conversation(_build(context, turn.context)))
    last = conversation.last
    await servers.connect(agent)
    if last and last.interruptions:
        turn.refuse_files(ANSWER)
        result = await Runner.run(agent, _answered(last, turn.choice), **options)
        reply = reply_from(result, len(last.raw_responses)) or {}
    else:
        # After a handoff, the conversation stays with the agent that took it.
        speaker, history = (last.last_agent, last.to_input_list()) if last else (agent, [])
        said = _message(turn)
        result = await Runner.run(speaker, [*history, said], context=conversation.context, **options)
        reply = reply_from(result) or {}
        reply["messages"].insert(0, said)
    conversation.last, conversation.context = result, result.context_wrapper.context
    return reply


def _build(kind: Callable[..., object], values: dict[str, Any]) -> object:
    is_mapping = isinstance(kind, type) and issubclass(kind, dict)
    return kind(**values) if is_mapping else attempt.build(kind, values)


def _answered(paused: RunResult, choice: object) -> RunState[Any]:
    state = paused.to_state()
    for call in paused.interruptions:
        if approvals.is_approval(choice):
            state.approve(call)
        else:
            state.reject(call, rejection_message=approvals.refusal(choice))
    return state


def _message(turn: Turn) -> Any:
    files = [
        {"type": "input_file", "filename": file.filename, "file_data": file.url}
        if file.filename
        else {"type": "input_image", "image_url": file.url, "detail": "auto"}
        for file in attachments_of(turn)
    ]
    text = turn.text or ""
    return {"role": "user", "content": [{"type": "input_text", "text": text}, *files] if files else text}
