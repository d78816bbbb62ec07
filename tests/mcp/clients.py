"""The official MCP clients behind one blocking interface. Results are as they are on the wire."""

import json
import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import mcp
import mcp_types
from anyio.from_thread import start_blocking_portal
from mcp.client.streamable_http import streamable_http_client

TIMEOUT = 60


class Refused(Exception):
    """The client raised, where it might have returned a result."""

    def __init__(self, code=None, message="", data=None):
        super().__init__(message)
        self.code, self.data = code, data


class Connection:
    """`revision` is the one that was agreed. `posts` has the method, revision header and status of each POST."""

    def __init__(self, url: str, headers: dict[str, str], wanted: str):
        self.url, self.headers, self.wanted = url, headers, wanted
        self.revision: str | None = None
        self.posts: list[dict] = []


class PythonConnection(Connection):
    @contextmanager
    def open(self) -> Iterator["PythonConnection"]:
        with (
            self._refusals(),
            start_blocking_portal() as self._portal,
            self._portal.wrap_async_context_manager(self._connect()) as self._client,
        ):
            self.revision = self._client.protocol_version
            yield self

    def list_tools(self) -> list[dict]:
        return self._run(self._client.list_tools)["tools"]

    def call(self, name: str, args: dict | None = None) -> dict:
        return self._run(self._client.call_tool, name, args)

    def _run(self, method, *args) -> dict:
        with self._refusals():
            return self._portal.call(method, *args).model_dump(mode="json", by_alias=True, exclude_unset=True)

    @staticmethod
    @contextmanager
    def _refusals() -> Iterator[None]:
        try:
            yield
        except Exception as raised:
            error = raised
            while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
                error = error.exceptions[0]
            if isinstance(error, mcp.MCPError):
                raise Refused(error.code, error.message, error.data) from raised
            raise error from None

    async def _record(self, response: httpx2.Response) -> None:
        request = response.request
        if request.method == "POST":
            method, revision = json.loads(request.content)["method"], request.headers.get("mcp-protocol-version")
            self.posts.append({"method": method, "revision": revision, "status": response.status_code})

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[mcp.Client | mcp.ClientSession]:
        hooks = {"response": [self._record]}
        async with httpx2.AsyncClient(
            headers=self.headers, event_hooks=hooks, timeout=TIMEOUT, trust_env=False
        ) as http:
            transport = streamable_http_client(self.url, http_client=http)
            if self.wanted != "2025-06-18":
                async with mcp.Client(transport, mode="legacy" if self.wanted == "2025-11-25" else "auto") as client:
                    yield client
                return
            # `Client` always offers its newest handshake, so an older one is made a level below.
            async with transport as streams, mcp.ClientSession(*streams) as session:
                offer = mcp_types.InitializeRequestParams(
                    protocol_version=self.wanted,
                    capabilities=mcp_types.ClientCapabilities(),
                    client_info=mcp_types.Implementation(name="mockyard-tests", version="0"),
                )
                request = mcp_types.InitializeRequest(params=offer)
                session.adopt(await session.send_request(request, mcp_types.InitializeResult))
                await session.send_notification(mcp_types.InitializedNotification())
                yield session


def start_driver() -> subprocess.Popen:
    command = [shutil.which("node") or "node", Path(__file__).with_name("driver.js")]
    return subprocess.Popen(command, env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


class TypeScriptConnection(Connection):
    def __init__(self, driver: subprocess.Popen, library: str, *args):
        super().__init__(*args)
        self._driver, self._library, self._id = driver, library, secrets.token_hex(8)

    @contextmanager
    def open(self) -> Iterator["TypeScriptConnection"]:
        self.revision = self._run(
            "connect", library=self._library, revision=self.wanted, url=self.url, headers=self.headers
        )
        try:
            yield self
        finally:
            self._run("close")

    def list_tools(self) -> list[dict]:
        return self._run("list")["tools"]

    def call(self, name: str, args: dict | None = None) -> dict:
        return self._run("call", name=name, **({} if args is None else {"args": args}))

    def _run(self, command: str, **fields):
        print(json.dumps({"do": command, "id": self._id, **fields}), file=self._driver.stdin, flush=True)
        line = self._driver.stdout.readline()
        assert line, "driver.js has exited; has `npm ci` been run?"
        reply = json.loads(line)
        self.posts += reply["posts"]
        if "error" in reply:
            raise Refused(**reply["error"])
        return reply.get("result")
