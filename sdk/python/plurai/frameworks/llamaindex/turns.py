"""One turn of an agent or an AgentWorkflow, on a Context that lasts for the attempt."""

from collections.abc import AsyncIterator
from copy import deepcopy
from typing import Any

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent
from llama_index.core.llms import ChatMessage, DocumentBlock, ImageBlock, TextBlock
from workflows import Context
from workflows.events import Event, HumanResponseEvent, InputRequiredEvent
from workflows.handler import WorkflowHandler

from plurai.driving import attempt
from plurai.driving.turn import ANSWER, Turn
from plurai.frameworks.attachments import Attachment, attachments_of
from plurai.problem import HarnessError, undeliverable


async def run_turn(agent: object, turn: Turn) -> dict[str, Any]:
    if not isinstance(agent, BaseWorkflowAgent | AgentWorkflow):
        message = f"run_agent takes an agent or an AgentWorkflow, not a {type(agent).__name__}"
        raise HarnessError("invalid_harness", message, "Give `plurai.run_function` a function that calls it.")
    return await turn.keep((run_turn, id(agent)), lambda: _Conversation(agent)).reply_to(turn)


def reply_from(returned: object) -> dict[str, Any] | None:
    return {"output": str(returned)} if isinstance(returned, AgentOutput) else None


class _Conversation:
    _handler: WorkflowHandler
    _events: AsyncIterator[Event]

    def __init__(self, agent: BaseWorkflowAgent | AgentWorkflow) -> None:
        self._agent = agent
        self._context: Context[Any] | None = None
        self._asked: InputRequiredEvent | None = None
        attempt.at_end(self._abandon)

    async def reply_to(self, turn: Turn) -> dict[str, Any]:
        if self._asked is None:
            await self._start(turn)
        else:
            turn.refuse_files(ANSWER)
            # A tool's `requirements` pick out its answer by fields of its question, such as `user_name`.
            await self._handler.send_event(HumanResponseEvent(**{**_fields(self._asked), "response": turn.choice}))
            self._asked = None
        async for event in self._events:
            if isinstance(event, InputRequiredEvent):
                self._asked = event
                return {"interrupt": _fields(event)}
        result = await self._handler
        structured = getattr(result, "structured_response", None) if turn.is_pipeline else None
        return {"output": structured or str(result)}

    async def _start(self, turn: Turn) -> None:
        if self._context is None:
            self._context = Context(self._agent)
            await self._context.store.set("state", {**deepcopy(self._agent.initial_state), **turn.context})
        # A Context drops its memory between runs if that cannot be serialised, as the default one cannot.
        memory = await self._context.store.get("memory", default=None)
        self._handler = self._agent.run(user_msg=_message(turn), ctx=self._context, memory=memory)
        self._events = self._handler.stream_events()

    async def _abandon(self) -> None:
        if self._asked is not None:
            await self._handler.cancel_run()


def _message(turn: Turn) -> ChatMessage:
    return ChatMessage(role="user", blocks=[TextBlock(text=turn.text or " "), *map(_block, attachments_of(turn))])


def _block(file: Attachment) -> ImageBlock | DocumentBlock:
    if file.base64 is None:
        return ImageBlock(url=file.url)
    if not file.base64:
        raise undeliverable(file.filename or "an image", "LlamaIndex takes no empty file", "Give it some content.")
    # Still in base64: LlamaIndex decodes any bytes that look like it, as a short text may.
    if file.media_type.startswith("image/"):
        return ImageBlock(image=file.base64.encode(), image_mimetype=file.media_type)
    return DocumentBlock(data=file.base64.encode(), title=file.filename, document_mimetype=file.media_type)


def _fields(event: Event) -> dict[str, Any]:
    return {**{name: getattr(event, name) for name in type(event).model_fields}, **dict(event.items())}
