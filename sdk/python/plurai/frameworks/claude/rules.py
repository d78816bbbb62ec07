"""The agent's permission rules, for a mock that stands in for one of the CLI's tools.

The CLI applies them by the tool's name, and the stand-in has another.
"""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from claude_agent_sdk import ClaudeAgentOptions

_READING = {"Read", "Glob", "Grep"}
_EDITING = {"Edit", "Write", "NotebookEdit"}


def decision(options: ClaudeAgentOptions, name: str, args: Mapping[str, Any]) -> str | None:
    """`allow`, `deny`, or None to leave it to the permission mode and `can_use_tool`."""
    subjects = _subjects(args)
    if any(_covers(options.disallowed_tools, name, subject) for subject in subjects):
        return "deny"
    is_free = name in _READING or (name in _EDITING and options.permission_mode == "acceptEdits")
    return "allow" if is_free or all(_covers(options.allowed_tools, name, subject) for subject in subjects) else None


def _subjects(args: Mapping[str, Any]) -> list[str]:
    """What a rule's pattern is about: each command of a line, a URL's domain, or a path."""
    if isinstance(command := args.get("command"), str):
        return [part.strip() for part in re.split(r"&&|\|\||[;|\n]", command) if part.strip()] or [""]
    if isinstance(url := args.get("url"), str):
        return [f"domain:{urlsplit(url).hostname}"]
    return [str(args.get("file_path", ""))]


def _covers(rules: Iterable[str], name: str, subject: str) -> bool:
    for rule in rules:
        tool, _, pattern = rule.removesuffix(")").partition("(")
        is_named = fnmatchcase(name, tool) or name.startswith(f"{tool}__")
        if is_named and (not pattern or _matches(subject, pattern)):
            return True
    return False


def _matches(subject: str, pattern: str) -> bool:
    if pattern.endswith((":*", " *")):
        return subject == pattern[:-2] or fnmatchcase(subject, f"{pattern[:-2]} *")
    return fnmatchcase(subject, pattern) or fnmatchcase(subject, f"*/{pattern.lstrip('./')}")
