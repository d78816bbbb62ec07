"""What the SDK needs to know of a configured tool."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

MODES = ("mock", "real", "observe")


def config_name(name: str) -> str:
    """A framework's tool may have a name, such as "Order Lookup", that the config spells with `_`."""
    return re.sub(r"[^A-Za-z0-9_.:-]+", "_", name)


@dataclass(frozen=True)
class ToolSpec:
    name: str
    mode: str = "mock"
    #: The declared arguments, in order, each with its JSON Schema.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    #: By state key: the name of a field or an argument, or `{"value": …}`.
    state_updates: Mapping[str, str | Mapping[str, Any]] = field(default_factory=dict)
    raises: bool = False
    #: Whether the real tool's body pauses for the user's approval.
    asks: bool = False

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise ValueError(f"the mode of {self.name} is {self.mode!r}, and must be one of {', '.join(MODES)}")

    @classmethod
    def read(cls, name: str, entry: Mapping[str, Any] | str | None) -> "ToolSpec":
        """From an entry of the config's `tools`, of the runner's, or of a session's; or from a mode alone."""
        entry = {"mode": entry} if isinstance(entry, str) else entry or {}
        updates = entry.get("state_updates") or {}
        return cls(
            name,
            entry.get("mode") or "mock",
            (entry.get("input_schema") or {}).get("properties") or {},
            updates if isinstance(updates, Mapping) else {key: key for key in updates},
            entry.get("on_error") == "raise",
            bool(entry.get("asks")),
        )

    @property
    def is_mock(self) -> bool:
        return self.mode == "mock"

    def updates_from(self, args: Mapping[str, Any], result: object) -> dict[str, Any]:
        """The state that a successful call writes. A key that neither the result nor an argument fills is left out."""
        fields = {**args, **(result if isinstance(result, dict) else {})}
        # Copies, as the agent may change its state in place.
        return {
            key: deepcopy(fields[source] if isinstance(source, str) else source["value"])
            for key, source in self.state_updates.items()
            if not isinstance(source, str) or source in fields
        }

    def with_wishes(self, wished: "ToolSpec") -> "ToolSpec":
        """Adds what the harness asked for, which can never let more real code run."""
        return replace(
            self,
            mode="mock" if wished.is_mock else self.mode,
            state_updates=self.state_updates or wished.state_updates,
            raises=self.raises or wished.raises,
            asks=self.asks or wished.asks,
        )
