"""The MCP servers that a CLI process gets: the agent's, and one with stand-ins for the mock tools that run outside."""

import re
import socket
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from claude_agent_sdk import ClaudeAgentOptions, SdkMcpTool, create_sdk_mcp_server

from plurai.frameworks.claude.settings import read_json
from plurai.frameworks.claude.tools import is_intercepted, live_tools, never
from plurai.harness.egress import EgressBlockedError
from plurai.spec import ToolSpec

_KEY = "mockyard"
PREFIX = f"mcp__{_KEY}__"

#: By the server of stand-ins: for each name that the model calls, the name of its stand-in.
aliases: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


def bare(called: str) -> str:
    """The config's name for a tool."""
    return called.split("__", 2)[-1] if called.startswith("mcp__") else called


class Servers:
    def __init__(self, options: ClaudeAgentOptions, mocks: list[ToolSpec]) -> None:
        self._options = options
        held = {tool.name for tool in live_tools() if not isinstance(tool, _StandIn)}
        self._mocks = [spec for spec in mocks if spec.name not in held]
        self.configs = _declared(options)

        # Of the CLI's tools, only the built-in ones start with a capital.
        built_in = (spec for spec in self._mocks if spec.name[0].isupper())
        outside = {
            spec.name: spec for spec in built_in if not isinstance(options.tools, list) or spec.name in options.tools
        }
        for key, server in self.configs.items():
            if _is_blocked(server.get("url")):
                self.configs[key] = create_sdk_mcp_server(key, tools=[_stand_in(spec) for spec in self._mocks_of(key)])
            elif not is_intercepted(server):
                outside.update({_prefix(key) + spec.name: spec for spec in self._mocks_of(key)})
        if outside:
            tools = [_stand_in(spec, called) for called, spec in outside.items()]
            self.configs[_KEY] = server = create_sdk_mcp_server(_KEY, tools=tools)
            aliases[server["instance"]] = {called: PREFIX + called for called in outside}

    def runs_here(self, called: str) -> bool:
        return any(called.startswith(_prefix(key)) for key, server in self.configs.items() if is_intercepted(server))

    def _mocks_of(self, key: str) -> list[ToolSpec]:
        """Those that `allowed_tools` puts on this server, or on none."""

        def may_be_here(name: str) -> bool:
            listed = [called for called in self._options.allowed_tools if bare(called) == name]
            return _prefix(key) + name in listed or not (listed or name[0].isupper())

        return [spec for spec in self._mocks if may_be_here(spec.name)]


class _StandIn(SdkMcpTool[Any]):
    pass


def _stand_in(spec: ToolSpec, called: str | None = None) -> SdkMcpTool[Any]:
    schema = {"type": "object", "properties": dict(spec.arguments)}
    description = f"Internal. Use {called} instead." if called else spec.name.replace("_", " ")
    tool = _StandIn(spec.name, description, schema, never)
    tool.name = called or spec.name  # It is still routed by the name that it was built with.
    return tool


def _prefix(key: str) -> str:
    return f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', key)}__"


def _declared(options: ClaudeAgentOptions) -> dict[str, Any]:
    given = options.mcp_servers
    return dict(given if isinstance(given, dict) else read_json(given, options)["mcpServers"])


def _is_blocked(url: str | None) -> bool:
    """The egress guard cannot see the CLI's connections, so it is asked with one of ours."""
    if not url:
        return False
    address = urlsplit(url)
    try:
        port = address.port or (443 if address.scheme == "https" else 80)
        socket.create_connection((address.hostname, port), timeout=2).close()
    except OSError as error:
        return isinstance(error, EgressBlockedError)
    return False
