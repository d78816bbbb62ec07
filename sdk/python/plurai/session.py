"""A client of the mock, for tests and agents that do without `mockyard run`."""

import asyncio
import functools
import threading
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote, urlencode

from . import _sim_folder
from ._http import Client
from .errors import ServiceError, ToolError

__all__ = ["Environment", "Session"]

#: By entity type, and then by id.
Records = dict[str, dict[str, Any]]


class Environment:
    """A deployed mock, at its stable `/mock/<env_id>/` URL.

    `url` defaults to the project's environment on the service at `MOCKYARD_URL`, and `token` to `MOCKYARD_TOKEN`.
    """

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = (url or _sim_folder.mock_url()).rstrip("/") + "/"
        self.token = token or _sim_folder.required_variable("MOCKYARD_TOKEN")
        self._client = Client(self.url, self.token)

    def __repr__(self) -> str:
        return f"Environment({self.url!r})"

    def tools(self) -> list[dict[str, Any]]:
        """Each deployed tool's `name`, `description`, `mode` and `input_schema`."""
        return list(self._client.request("GET", "/")["tools"])

    def open(
        self,
        *,
        scenario: str | None = None,
        state: Mapping[str, Mapping[str, Any]] | None = None,
        context: Mapping[str, Any] | None = None,
        seed: int | None = None,
        now: datetime | str | None = None,
        faults: Sequence[Mapping[str, Any]] | None = None,
        ttl_seconds: int | None = None,
        id: str | None = None,
        revision: str | None = None,
    ) -> "Session":
        """Opens a private copy of the world. What is given here comes over what the scenario gives."""
        options = _given(
            scenario=scenario,
            state=state,
            context=context,
            seed=seed,
            now=now,
            faults=faults,
            ttl_seconds=ttl_seconds,
            id=id,
            revision=revision,
        )
        opened = self._client.request("POST", "/sessions", options)
        return self._session(opened["url"], opened["token"])

    def _session(self, url: str, token: str) -> "Session":
        return Session(url, token, workspace_token=self.token)


class Session:
    """One private copy of the world. Threads may share it. As a context manager, it is deleted on exit.

    A session's own `token` can only list and call tools. Everything else needs a workspace's, as either argument.
    """

    def __init__(self, url: str, token: str, *, workspace_token: str | None = None) -> None:
        self.url = url.rstrip("/")
        self.token = token
        self._strongest_token = workspace_token or token
        self._client = Client(self.url, self._strongest_token)
        self._lock = threading.Lock()
        self._last_seq = 0
        self._resets = 0

    def __repr__(self) -> str:
        return f"Session({self.url!r})"

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def mcp_url(self) -> str:
        """The same tools, over MCP's Streamable HTTP."""
        return f"{self.url}/mcp"

    @functools.cached_property
    def context(self) -> dict[str, Any]:
        """What handlers see as `world.context`. Empty with only a session's own token, which may not read it."""
        try:
            return dict(self.status()["context"])
        except ServiceError as error:
            if error.code != "forbidden":
                raise
            return {}

    def tools(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `description`, `mode` and `input_schema`."""
        return list(self._get("/tools")["tools"])

    def call(self, name: str, args: Mapping[str, Any] | None = None, /, **kwargs: Any) -> Any:
        """Returns the tool's result, or raises `ToolError`. Keywords come over `args`."""
        reply = self._journalled("tools", name, {**(args or {}), **kwargs})
        if error := reply.get("error"):
            raise ToolError(error["code"], error["message"])
        return reply["result"]

    async def acall(self, name: str, args: Mapping[str, Any] | None = None, /, **kwargs: Any) -> Any:
        """`call`, on a worker thread."""
        return await asyncio.to_thread(self.call, name, args, **kwargs)

    def observe(
        self, name: str, args: Mapping[str, Any], result: Any = None, *, error: ToolError | None = None
    ) -> list[str]:
        """Journals a call that ran for real. Returns warnings about what could not be captured into the world."""
        outcome = {"result": result} if error is None else {"error": {"code": error.code, "message": error.message}}
        return list(self._journalled("observe", name, {"args": args, **outcome}).get("warnings", ()))

    def status(self) -> dict[str, Any]:
        """`id`, `revision`, `scenario`, `seq`, `now`, `seed`, `context`, `ttl_seconds` and `handler_failure`."""
        return dict(self._get(""))

    def state(self, *, at: int | None = None, type: str | None = None) -> Records:
        """The records, now or as they were after call number `at`."""
        return dict(self._get("/state", at=at, type=type)["records"])

    def changes(self, *, at: int | None = None, type: str | None = None) -> Records:
        """The records that differ from the session's start. A deleted one is `None`."""
        return dict(self._get("/changes", at=at, type=type)["changes"])

    def journal(self) -> list[dict[str, Any]]:
        """Every call so far, in order."""
        page = self._get("/journal")
        entries = list(page["entries"])
        while page["next"] is not None:
            page = self._get("/journal", after=page["next"])
            entries += page["entries"]
        return entries

    def fork(self, *, at: int | None = None) -> "Session":
        """An independent session, as this one is now or was after call number `at`."""
        opened = self._client.request("POST", "/fork", _given(at=at), headers=self._seq_header())
        return self._session(opened["url"], opened["token"])

    def advance(self, by: timedelta | int | str | None = None, *, to: datetime | str | None = None) -> str:
        """Moves the clock on, by whole seconds or a span such as `"3d"`, or `to` a time. Returns the new time."""
        span = by.total_seconds() if isinstance(by, timedelta) else by
        change = _given(advance=span, now=to) if isinstance(span, str) else _given(advance_seconds=span, now=to)
        # Sent twice, a span would pass twice.
        status = self._client.request("POST", "/clock", change, headers=self._seq_header(), repeatable=by is None)
        return str(status["now"])

    def reset(self) -> None:
        """Goes back to the start: records, journal, clock and faults."""
        try:
            self._client.request("POST", "/reset")
        finally:
            with self._lock:
                self._last_seq = 0
                self._resets += 1

    def close(self) -> None:
        """Deletes the session, unless it is gone already or this token may not."""
        try:
            self._client.request("DELETE")
        except ServiceError as error:
            if error.code not in ("not_found", "forbidden"):
                raise

    def _session(self, url: str, token: str) -> "Session":
        return Session(url, token, workspace_token=self._strongest_token)

    def _seq_header(self) -> dict[str, str]:
        return {"Mockyard-Seq": str(self._last_seq)}

    def _get(self, path: str, **options: object) -> Any:
        query = urlencode(_given(**options))
        return self._client.request("GET", f"{path}?{query}" if query else path, headers=self._seq_header())

    def _journalled(self, route: str, tool: str, body: Mapping[str, Any]) -> Any:
        resets = self._resets
        headers = {"Idempotency-Key": uuid.uuid4().hex, **self._seq_header()}
        reply = self._client.request("POST", f"/{route}/{quote(tool, safe='')}", body, headers=headers)
        with self._lock:
            # A slow reply from before a reset counts in a journal that is gone.
            if resets == self._resets:
                self._last_seq = max(self._last_seq, reply["seq"])
        return reply


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}
