"""Putting the gate on each CLI process, for `query` and `ClaudeSDKClient` alike. Importing this installs it."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient
from claude_agent_sdk._internal.client import InternalClient
from claude_agent_sdk._internal.query import Query
from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport

from plurai import backend
from plurai.driving import attempt, metering
from plurai.frameworks.claude.gate import IS_STAND_IN, Gate
from plurai.frameworks.claude.servers import PREFIX, aliases
from plurai.frameworks.claude.settings import contained
from plurai.frameworks.hooking import around

_READ = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def _guarded(options: ClaudeAgentOptions) -> ClaudeAgentOptions:
    active = backend.current()
    return Gate(contained(options), active).options() if active else options


@around(InternalClient, "process_query")
def _query(original: Callable[..., Any], client: object, prompt: object, options: Any, **rest: Any) -> Any:
    return original(client, prompt, _guarded(options), **rest)


@around(ClaudeSDKClient, "connect")
async def _connect(original: Callable[..., Any], client: ClaudeSDKClient, *args: Any, **kwargs: Any) -> None:
    own = client.options
    client.options = _guarded(own)
    try:
        await original(client, *args, **kwargs)
    finally:
        client.options = own


@around(Query, "_send_control_request")
async def _send(original: Callable[..., Any], query: Query, request: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
    """The CLI takes `toolAliases`, for which the Python SDK has no option."""
    for server in query.sdk_mcp_servers.values() if request["subtype"] == "initialize" else ():
        if server in aliases:
            request = {**request, "toolAliases": aliases[server]}
    return await original(query, request, *args, **kwargs)


@around(Query, "_handle_control_request")
async def _answer(original: Callable[..., Any], query: Query, request: Any) -> None:
    """The agent's hooks and `can_use_tool` see the name that the model called."""
    asked = request["request"]
    event = asked.get("input") or {} if asked["subtype"] == "hook_callback" else asked
    if (name := event.get("tool_name", "")).startswith(PREFIX):
        event.update({"tool_name": name.removeprefix(PREFIX), IS_STAND_IN: True})
    await original(query, request)


@around(SubprocessCLITransport, "read_messages")
async def _meter(original: Callable[..., Any], transport: object) -> AsyncIterator[Any]:
    async with aclosing(original(transport)) as messages:
        async for message in messages:
            if message.get("type") == "result" and backend.current():
                _record(message)
            yield message


def _record(result: dict[str, Any]) -> None:
    """A result has the totals of its whole session, subagents included, by model."""
    before: dict[str, tuple[int, int]] = attempt.keep((__name__, result["session_id"]), dict)
    for model, counts in (result.get("modelUsage") or {}).items():
        read, written = sum(counts.get(key, 0) for key in _READ), counts.get("outputTokens", 0)
        was_read, was_written = before.get(model, (0, 0))
        metering.record({"input_tokens": read - was_read, "output_tokens": written - was_written}, model)
        before[model] = (read, written)
