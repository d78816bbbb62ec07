"""Giving an agent, a workflow or an `App` its turns, on ADK's own runner with its services in memory."""

import base64
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents.base_agent import BaseAgent
from google.adk.apps.app import App
from google.adk.runners import InMemoryRunner, Runner
from google.genai.types import Content, FunctionCall, FunctionResponse, Part

from plurai.driving import attempt
from plurai.driving.turn import ANSWER, Turn
from plurai.frameworks import approvals
from plurai.frameworks.adk.events import CONFIRMATION, questions_in, reply_from
from plurai.frameworks.attachments import attachments_of
from plurai.harness.replies import parsed_arguments


@dataclass
class _Conversation:
    runner: Runner
    is_begun: bool = False
    pending: list[FunctionCall] = field(default_factory=list)


async def run_turn(agent: Any, turn: Turn, **options: Any) -> dict[str, Any]:
    """`options` go to `Runner.run_async`."""
    conversation = turn.keep(__name__, lambda: _Conversation(_runner(agent)))
    runner = conversation.runner
    session: dict[str, Any] = {"user_id": str(turn.context.get("user_id", "user")), "session_id": turn.thread_id}
    if not conversation.is_begun:
        await runner.session_service.create_session(app_name=runner.app_name, state=turn.context, **session)
        conversation.is_begun = True
    if conversation.pending:
        turn.refuse_files(ANSWER)
    parts = [_answer(question, turn.choice) for question in conversation.pending] or _parts(turn)
    message = Content(role="user", parts=parts)
    events = [event async for event in runner.run_async(new_message=message, **session, **options)]
    conversation.pending = questions_in(events)
    reply = reply_from(events) or {"messages": []}
    if events and events[-1].error_code and not events[-1].content:
        raise RuntimeError(f"the model failed with {events[-1].error_code}: {events[-1].error_message}")
    if reply["messages"] and not conversation.pending and _has_schema(runner.agent, events[-1].author):
        reply.setdefault("output", parsed_arguments(reply["messages"][-1]["content"]))
    return {**reply, "messages": [{"role": "user", "content": turn.text}, *reply["messages"]]}


def _runner(agent: Any) -> Runner:
    # A runner's own services may be production's, so only its app is kept.
    agent = (agent.app or agent.agent) if isinstance(agent, Runner) else agent
    if isinstance(agent, App):
        runner = InMemoryRunner(app=agent)
    else:
        runner = InMemoryRunner(agent) if isinstance(agent, BaseAgent) else InMemoryRunner(node=agent)
    attempt.at_end(runner.close)
    return runner


def _has_schema(root: object, author: str) -> bool:
    """Such an agent's result is JSON in the text of its last event."""
    return isinstance(root, BaseAgent) and bool(getattr(root.find_agent(author), "output_schema", None))


def _answer(question: FunctionCall, choice: object) -> Part:
    response = {"confirmed": approvals.is_approval(choice)} if question.name == CONFIRMATION else {"result": choice}
    return Part(function_response=FunctionResponse(id=question.id, name=question.name, response=response))


def _parts(turn: Turn) -> list[Part]:
    files = [
        Part.from_bytes(data=base64.b64decode(file.base64), mime_type=file.media_type)
        if file.base64
        else Part.from_uri(file_uri=file.url, mime_type=file.media_type)
        for file in attachments_of(turn)
    ]
    return [Part(text=turn.text or ""), *files]
