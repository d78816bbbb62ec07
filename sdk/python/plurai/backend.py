"""Who answers tool calls: the runner, or a session made active with `using`."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from plurai.errors import ToolError
from plurai.problem import HarnessError
from plurai.spec import ToolSpec

if TYPE_CHECKING:
    from plurai.session import Session

Args = dict[str, Any]


class SessionAddress(NamedTuple):
    """Where a session is, and the token that can call its tools."""

    url: str
    token: str


class Backend(ABC):
    """Arguments and results are JSON values. A tool's refusal is raised, and reported, as a `ToolError`."""

    def __init__(self, tools: Mapping[str, ToolSpec]) -> None:
        self.tools = tools
        self.context: Mapping[str, Any] = {}
        self.address: SessionAddress | None = None
        self.trail: list[dict[str, Any]] = []
        #: What lasts as long as the attempt, such as a conversation.
        self.kept: dict[object, Any] = {}

    @abstractmethod
    def call(self, tool: str, args: Args) -> Any: ...

    @abstractmethod
    async def acall(self, tool: str, args: Args) -> Any: ...

    @abstractmethod
    def observe(self, tool: str, args: Args, outcome: Any) -> None: ...

    @abstractmethod
    async def aobserve(self, tool: str, args: Args, outcome: Any) -> None: ...

    @abstractmethod
    def notice(self, kind: str, subject: str) -> None: ...

    def stop(self, problem: HarnessError) -> NoReturn:
        raise problem


class _SessionBackend(Backend):
    def __init__(self, session: "Session") -> None:
        super().__init__({tool["name"]: ToolSpec.read(tool["name"], tool) for tool in session.tools()})
        self.context = session.context
        self.address = SessionAddress(session.url, session.token)
        self._session = session

    def call(self, tool: str, args: Args) -> Any:
        return self._session.call(tool, args)

    async def acall(self, tool: str, args: Args) -> Any:
        return await self._session.acall(tool, args)

    def observe(self, tool: str, args: Args, outcome: Any) -> None:
        if isinstance(outcome, ToolError):
            self._session.observe(tool, args, error=outcome)
        else:
            self._session.observe(tool, args, outcome)

    async def aobserve(self, tool: str, args: Args, outcome: Any) -> None:
        import asyncio

        await asyncio.to_thread(self.observe, tool, args, outcome)

    def notice(self, kind: str, subject: str) -> None:
        warnings.warn(f"{kind}: {subject}", stacklevel=2)


#: Set once, in a process that `mockyard run` started.
runner: Backend | None = None
_entered: ContextVar[Backend | None] = ContextVar("plurai.using", default=None)
_open: list[Backend] = []


def current() -> Backend | None:
    if backend := runner or _entered.get():
        return backend
    # A new thread inherits no context variables. With several sessions open, any choice would be a guess.
    candidates = _open.copy()
    return candidates[0] if len(candidates) == 1 else None


def require(purpose: str) -> Backend:
    if backend := current():
        return backend
    raise HarnessError(
        "invalid_harness",
        f"{purpose} needs an active session, and this thread has none",
        "Run the agent with `mockyard run`, or inside `with plurai.using(session):`.",
    )


def stop(problem: HarnessError) -> NoReturn:
    """Ends the run, in a way that no `except` in the agent can undo. Without a runner, raises."""
    if runner:
        runner.stop(problem)
    raise problem


@contextmanager
def using(session: "Session") -> Iterator["Session"]:
    """Sends the calls of wrapped tools to `session`, outside `mockyard run`."""
    backend = _SessionBackend(session)
    token = _entered.set(backend)
    _open.append(backend)
    try:
        yield session
    finally:
        _open.remove(backend)
        _entered.reset(token)


def get_simulation_context() -> dict[str, Any]:
    """The scenario's `context`, such as the signed-in user."""
    active = require("get_simulation_context()")
    if active.address is None:
        message = "get_simulation_context() was called during the import, before there is a scenario"
        raise HarnessError("invalid_harness", message, "Ask in `invoke_agent`, or in code that it calls.")
    return dict(active.context)


def get_session() -> SessionAddress:
    """The `url` and `token` of this attempt's session, for an agent that calls its tools over HTTP or MCP."""
    address = require("get_session()").address
    if address is None:
        raise HarnessError("invalid_harness", "there is no session before an attempt", "Ask in `invoke_agent`.")
    return address


def tool_trail() -> list[dict[str, Any]]:
    """This turn's dispatches as `{tool, args, result}`, in the order in which they finished."""
    return list(require("tool_trail()").trail)
