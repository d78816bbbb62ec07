"""The tools that the CLI runs itself: its built-in ones, and those of other MCP servers.

A hook sees each call first, and the CLI blocks the call if the hook fails. A mock one is an alias of a stand-in that
runs in this process.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from plurai import backend
from plurai.errors import ToolError
from plurai.frameworks import mcp_content
from plurai.frameworks.claude import rules
from plurai.frameworks.claude.servers import Servers, bare
from plurai.frameworks.claude.tools import never
from plurai.frameworks.hooking import NamedCall, is_routed
from plurai.mocking import ledger
from plurai.values import to_json, to_text

#: Added to a hook's input when the CLI has resolved the call to a stand-in.
IS_STAND_IN = "is_stand_in"
#: They touch only the conversation. A subagent's own calls pass the hook too.
_STEERING = {
    *("Agent", "Task", "ListAgents", "Skill", "ToolSearch", "StructuredOutput", "AskUserQuestion"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop"),
    *("EnterPlanMode", "ExitPlanMode", "WaitForMcpServers"),
}


class Gate:
    """For one CLI process."""

    def __init__(self, options: ClaudeAgentOptions, active: backend.Backend) -> None:
        self._options, self._specs = options, {name: ledger.spec_of(name, active) for name in active.tools}
        self._servers = Servers(options, [spec for spec in self._specs.values() if spec.is_mock])

    def options(self) -> ClaudeAgentOptions:
        hooks: dict[Any, list[HookMatcher]] = dict(self._options.hooks or {})
        ours = {"PreToolUse": self._before, "PostToolUse": self._after, "PostToolUseFailure": self._after}
        for event, hook in ours.items():
            matcher = HookMatcher(hooks=[hook], on_failure="block" if event == "PreToolUse" else None)
            hooks[event] = [*hooks.get(event, ()), matcher]
        return replace(self._options, hooks=hooks, mcp_servers=self._servers.configs)

    async def _before(self, event: Any, *_: object) -> Any:
        called, args = event["tool_name"], event["tool_input"]
        if event.get(IS_STAND_IN):
            return _decided(rules.decision(self._options, called, args), "A permission rule covers this call.")
        name = bare(called)
        if self._servers.runs_here(called) or not is_routed(name, lambda: called in _STEERING):
            return {}
        if not self._specs[name].is_mock:
            return {}
        # It has no stand-in, as its server is not among the options. A refusal is the only way left to answer.
        return _decided("deny", to_text(to_json(await NamedCall(name, args).arun(never))))

    async def _after(self, event: Any, *_: object) -> Any:
        """Journals a real call."""
        spec = self._specs.get(bare(event["tool_name"]))
        if spec is None or spec.is_mock or self._servers.runs_here(event["tool_name"]):
            return {}

        async def outcome() -> object:
            if "error" in event:
                raise ToolError("failed", event["error"])
            return mcp_content.result_in(event["tool_response"])

        with suppress(ToolError):
            await NamedCall(spec.name, event["tool_input"]).arun(outcome)
        return {}


def _decided(decision: str | None, reason: str) -> dict[str, Any]:
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output} if decision else {}
