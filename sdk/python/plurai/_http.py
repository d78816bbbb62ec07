"""JSON over keep-alive connections, which all threads and sessions share."""

import atexit
import contextlib
import json
import os
import selectors
import ssl
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from . import _tracing
from .errors import ServiceError

# Longer than the longest delay that a fault may have.
_TIMEOUT_SECONDS = 150
_RETRY_PAUSES = (0, 0.1, 0.2, 0.5, 1, 2)
_LONGEST_PAUSE = 30
_BUSY = (429, 502, 503, 504)
_DROPPED = (ConnectionError, HTTPException, ssl.SSLEOFError)

#: By scheme and host. A deque's `pop` and `append` are atomic, so no lock is needed.
_idle: defaultdict[tuple[str, str], deque[HTTPConnection]] = defaultdict(deque)


class _Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class Client:
    """Sends requests to the paths below one URL, with one token."""

    def __init__(self, url: str, token: str) -> None:
        self._base = urlsplit(url.rstrip("/"))
        if self._base.scheme not in ("http", "https") or not self._base.hostname:
            raise ValueError(f"{url!r} is not an http or https URL")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def request(
        self,
        method: str,
        path: str = "",
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
    ) -> Any:
        """Returns the reply's JSON. A `repeatable` request is sent again if it is dropped or the service is busy."""
        data = None if body is None else json.dumps(body, allow_nan=False, default=_plain).encode()
        all_headers = {**self._headers, **_tracing.headers(), **(headers or {})}
        pauses = iter(_RETRY_PAUSES if repeatable else ())
        while True:
            pause = next(pauses, None)
            try:
                reply = _exchange(self._base, method, path, data, all_headers)
            except (OSError, HTTPException) as error:
                if pause is None or not isinstance(error, _DROPPED):
                    raise ServiceError("unreachable", f"{self._base.netloc} did not answer: {error}") from error
            else:
                if pause is None or reply.status not in _BUSY:
                    return _read(reply)
                if reply.retry_after.isdecimal():
                    pause = min(int(reply.retry_after), _LONGEST_PAUSE)
            time.sleep(pause)


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        number = int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
        if Decimal(repr(number)) != value:
            raise ValueError(f"{value} cannot be sent without rounding it")
        return number
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _read(reply: _Reply) -> Any:
    try:
        document = json.loads(reply.body) if reply.body else None
        if reply.status in range(200, 300):
            return document
        error = document["error"]  # type: ignore[index]
        failure = ServiceError(error["code"], error["message"], error.get("hint"), reply.status)
    except (ValueError, TypeError, KeyError):
        message = f"the answer is not Mockyard's: status {reply.status}, {reply.body[:200]!r}"
        failure = ServiceError("unexpected_reply", message, status=reply.status)
    raise failure


def _exchange(base: SplitResult, method: str, path: str, data: bytes | None, headers: Mapping[str, str]) -> _Reply:
    idle = _idle[base.scheme, base.netloc]
    # These turn Nagle's algorithm off, and verify certificates, by themselves.
    kind = HTTPSConnection if base.scheme == "https" else HTTPConnection
    connection = _take(idle) or kind(base.netloc, timeout=_TIMEOUT_SECONDS)
    try:
        # A body that is too large is refused before it has all been sent, and the answer says so.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.request(method, base.path + path, data, headers)
        response = connection.getresponse()
        reply = _Reply(response.status, response.getheader("Retry-After", ""), response.read())
    except BaseException:
        connection.close()
        raise
    idle.append(connection)
    return reply


def _take(idle: deque[HTTPConnection]) -> HTTPConnection | None:
    while True:
        try:
            connection = idle.pop()
        except IndexError:
            return None
        if _is_open(connection):
            return connection
        connection.close()


def _is_open(connection: HTTPConnection) -> bool:
    """An idle connection has something to read only if the other side has closed it."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)


def _close_idle() -> None:
    while _idle:
        for connection in _idle.popitem()[1]:
            connection.close()


atexit.register(_close_idle)
if hasattr(os, "register_at_fork"):
    # A child that shared its parent's connections would read its parent's replies.
    os.register_at_fork(after_in_child=_close_idle)
