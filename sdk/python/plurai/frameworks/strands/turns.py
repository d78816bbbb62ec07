"""One turn of a Strands agent."""

from dataclasses import dataclass, field
from typing import Any

from strands import Agent
from strands.agent import AgentResult
from strands.interrupt import Interrupt
from strands.types.content import Message
from strands.vended_interventions.hitl import HumanInTheLoop

from plurai.driving.turn import ANSWER, Turn
from plurai.frameworks import approvals
from plurai.frameworks.strands.memory import restore_after_attempt
from plurai.frameworks.strands.prompts import prompt_of
from plurai.problem import HarnessError


@dataclass
class _Conversation:
    messages: list[dict[str, Any]] = field(default_factory=list)
    asked: Interrupt | None = None


async def run_turn(agent: object, turn: Turn) -> dict[str, Any]:
    if not isinstance(agent, Agent):
        message = f"run_agent takes an Agent of Strands, not a {type(agent).__name__}"
        raise HarnessError("invalid_harness", message, "Give `plurai.run_function` a function that calls it.")
    conversation = turn.keep((run_turn, id(agent)), lambda: _begin(agent, turn))
    if conversation.asked:
        turn.refuse_files(ANSWER)
    prompt = _answer(conversation.asked, turn.choice) if conversation.asked else prompt_of(turn)
    async for event in agent.stream_async(prompt, invocation_state=turn.context):
        if event.get("message", {}).get("role") == "assistant":
            conversation.messages.append(_said(event["message"], agent))
        if "result" in event:
            result: AgentResult = event["result"]
    # One at a time: Strands raises the rest again.
    conversation.asked = next(iter(result.interrupts or ()), None)
    reply = {
        "messages": conversation.messages,
        "interrupt": conversation.asked and _question(conversation.asked, agent),
    }
    return {**reply, **(reply_from(result) or {})} if result.structured_output else reply


def reply_from(returned: object) -> dict[str, Any] | None:
    if not isinstance(returned, AgentResult):
        return None
    return {"output": returned.structured_output or str(returned).strip()}


def _begin(agent: Agent, turn: Turn) -> _Conversation:
    restore_after_attempt(agent)
    for key, value in turn.context.items():
        agent.state.set(key, value)
    return _Conversation()


def _said(message: Message, agent: Agent) -> dict[str, Any]:
    """With its usage, which counts if the model's client is not one that the SDK meters."""
    counts: Any = message.get("metadata", {}).get("usage")
    return {
        "role": "assistant",
        "content": "".join(block.get("text", "") for block in message["content"]),
        "model": (agent.model.get_config() or {}).get("model_id"),
        "usage": counts and {"input_tokens": counts["inputTokens"], "output_tokens": counts["outputTokens"]},
    }


def _question(asked: Interrupt, agent: Agent) -> object:
    uses = [block["toolUse"] for block in agent.messages[-1]["content"] if "toolUse" in block] if agent.messages else []
    calls = [(use["name"], use["input"]) for use in uses if f":{use['toolUseId']}:" in asked.id]
    if asked.name == HumanInTheLoop.name and calls:
        return approvals.question(calls)
    return asked.name if asked.reason is None else asked.reason


def _answer(asked: Interrupt, choice: Any) -> Any:
    """An agent's own interrupt has its own words for yes and no, so it gets the choice as it is."""
    is_approved = asked.name == HumanInTheLoop.name and approvals.is_approval(choice)
    return [{"interruptResponse": {"interruptId": asked.id, "response": "yes" if is_approved else choice}}]
