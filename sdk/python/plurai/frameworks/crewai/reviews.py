"""A kickoff that can wait, from one turn to the next, for the feedback that CrewAI would read from the console."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, NamedTuple

from crewai.core.providers.human_input import SyncHumanInputProvider, set_provider
from crewai.flow.flow_config import flow_config

from plurai.driving import attempt
from plurai.frameworks.approvals import is_approval
from plurai.values import to_text

_SECONDS_TO_END = 5
_current: ContextVar["Kickoff"] = ContextVar("plurai.crewai.kickoff")


class Review(NamedTuple):
    draft: object
    question: dict[str, Any]


class _Abandoned(BaseException):
    """Not an `Exception`, after which CrewAI would retry the task."""


class Kickoff:
    def __init__(self, work: Callable[[], object]) -> None:
        self._answers: SimpleQueue[object] = SimpleQueue()
        #: Gets a Review, the result, or what was raised.
        self._stops: SimpleQueue[object] = SimpleQueue()
        self._thread = threading.Thread(target=copy_context().run, args=(self._run, work), daemon=True)
        flow_config.hitl_provider = flow_config.hitl_provider or _FlowReviewer()
        attempt.at_end(self._abandon)
        self._thread.start()

    async def next_stop(self) -> object:
        if isinstance(stop := await asyncio.to_thread(self._stops.get), BaseException):
            raise stop
        return stop

    def answer(self, choice: object) -> None:
        self._answers.put(choice)

    def ask(self, draft: object, **question: object) -> object:
        self._stops.put(Review(draft, question))
        if isinstance(answer := self._answers.get(), _Abandoned):
            raise answer
        return answer

    def _run(self, work: Callable[[], object]) -> None:
        _current.set(self)
        set_provider(_TaskReviewer())
        try:
            self._stops.put(work())
        except BaseException as error:
            self._stops.put(error)

    def _abandon(self) -> None:
        self.answer(_Abandoned())
        self._thread.join(_SECONDS_TO_END)


class _TaskReviewer(SyncHumanInputProvider):
    """For `Task(human_input=True)`, where an approval is the empty line."""

    def handle_feedback(self, formatted_answer: Any, context: Any) -> Any:
        while self._wants_changes(formatted_answer, context):
            formatted_answer = context._invoke_loop()
        return formatted_answer

    async def handle_feedback_async(self, formatted_answer: Any, context: Any) -> Any:
        while self._wants_changes(formatted_answer, context):
            formatted_answer = await context._ainvoke_loop()
        return formatted_answer

    def _wants_changes(self, answer: Any, context: Any) -> bool:
        choice = _current.get().ask(answer.output, message="Approve this, or say what to change.", choices=["approve"])
        context.ask_for_human_input = bool(choice) and not is_approval(choice)
        if context.ask_for_human_input:
            context.messages.append(context._format_feedback_message(to_text(choice)))
        return bool(context.ask_for_human_input)


class _FlowReviewer:
    """For `@human_feedback`."""

    def request_feedback(self, context: Any, flow: Any) -> str:
        choices = {"choices": context.emit} if context.emit else {}
        return to_text(_current.get().ask(context.method_output, message=context.message, **choices))
