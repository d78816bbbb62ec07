"""Asking the user to approve pending tool calls, in the same way for every framework."""

import re
from collections.abc import Iterable
from typing import Any

from plurai.values import to_json, to_text

_APPROVALS = {"approve", "approved", "accept", "confirm", "confirmed", "yes", "y", "ok", "okay", "proceed", "ahead"}
_FILLERS = {"please", "thanks", "thank", "you", "i", "go", "do", "it", "sure"}


def is_approval(choice: object) -> bool:
    """Only an answer with nothing else in it: "yes, but only half" approves nothing."""
    if not isinstance(choice, str):
        return choice is True
    words = set(re.findall(r"[^\s,.!]+", choice.lower()))
    return words <= _APPROVALS | _FILLERS and not words.isdisjoint(_APPROVALS)


def question(calls: Iterable[tuple[str, object]]) -> dict[str, Any]:
    """The reply's `interrupt`, from each pending call's name and arguments."""
    return {"choices": ["approve", "reject"], "tool_calls": [{"name": name, "args": args} for name, args in calls]}


def refusal(choice: object) -> str:
    """What the model is told in place of the result."""
    return f"The user did not approve this call, so it was not run. They answered: {to_text(to_json(choice))}"
