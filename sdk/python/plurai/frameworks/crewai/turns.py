"""One turn of a Crew, a Flow or a lone Agent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from crewai import Agent, Crew, CrewOutput, Flow, TaskOutput
from crewai.lite_agent_output import LiteAgentOutput

from plurai.driving.blocking import blocking
from plurai.driving.turn import Turn
from plurai.frameworks.crewai.flows import restore_after_attempt
from plurai.frameworks.crewai.reviews import Kickoff, Review
from plurai.problem import HarnessError
from plurai.values import to_text

History = list[dict[str, str]]


@dataclass
class _Conversation:
    history: History = field(default_factory=list)
    under_review: Kickoff | None = None


async def run_turn(agent: object, turn: Turn, message: str | None = None) -> dict[str, Any]:
    turn.refuse_files("a CrewAI kickoff's text")
    conversation = turn.keep(run_turn, _Conversation)
    history = conversation.history
    said = [] if turn.text is None else [{"role": "user", "content": turn.text}]

    def kick_off() -> object:
        if isinstance(agent, Crew):
            return _finished(_crew(agent, turn, message, history if message else history + said))
        if isinstance(agent, Flow):
            return _finished(_flow(agent, turn, message, is_first=not history))
        if isinstance(agent, Agent):
            return agent.kickoff(cast(Any, history + said) or "")
        raise HarnessError("invalid_harness", f"run_agent takes a Crew, Flow or Agent, not a {type(agent).__name__}")

    if kickoff := conversation.under_review:
        kickoff.answer(turn.choice)
    elif isinstance(agent, Flow) or (isinstance(agent, Crew) and any(task.human_input for task in agent.tasks)):
        kickoff = Kickoff(kick_off)
    result = await (kickoff.next_stop() if kickoff else blocking(kick_off))
    conversation.under_review = kickoff if isinstance(result, Review) else None
    result, question = result if isinstance(result, Review) else (result, None)
    output = (reply_from(result) or {"output": result})["output"]
    text = "" if output is None else to_text(output)
    history += [*said, {"role": "assistant", "content": text}]
    return {"output": output if turn.is_pipeline else text, "interrupt": question}


def reply_from(returned: object) -> dict[str, Any] | None:
    if not isinstance(returned, CrewOutput | TaskOutput | LiteAgentOutput):
        return None
    return {"output": returned.pydantic or getattr(returned, "json_dict", None) or returned.raw}


def _crew(crew: Crew, turn: Turn, message: str | None, history: History) -> object:
    inputs = {**turn.context, **_inputs(turn, message)}
    if not turn.is_pipeline:
        # How `crewai chat` gives a crew the conversation. With no inputs at all, tasks would keep their last text.
        inputs["crew_chat_messages"] = json.dumps(history) if history else ""
    return crew.kickoff(inputs=inputs)


def _flow(flow: Flow[Any], turn: Turn, message: str | None, is_first: bool) -> object:
    restore_after_attempt(flow)
    # Only once, as the flow may change these fields.
    if is_first:
        fields = turn.context if isinstance(flow.state, dict) else type(flow.state).model_fields
        flow._initialize_state({key: value for key, value in turn.context.items() if key in fields})
    if getattr(flow, "conversational", False):
        return flow.handle_turn(turn.text or "", session_id=turn.thread_id)
    inputs = _inputs(turn, message)
    if turn.text and not inputs:
        hint = 'Name the field of its state: `plurai.run_agent(flow, payload, config, message="question")`.'
        raise HarnessError("invalid_harness", f"{type(flow).__name__} has no place for the user's message", hint)
    return flow.kickoff(inputs=inputs)


def _inputs(turn: Turn, message: str | None) -> dict[str, Any]:
    if isinstance(given := turn.payload.get("input"), Mapping):
        return dict(given)
    return {message: turn.text or ""} if message else {}


def _finished(result: Any) -> object:
    """With `stream=True`, the work is done as the stream is read."""
    if not type(result).__module__.startswith("crewai.types.streaming"):
        return result
    for _ in result:
        pass
    return result.result
