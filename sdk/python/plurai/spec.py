"""What the SDK needs to know of a configured tool."""

import re
from collections.abc import Mapping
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
    state_updates: Mapping[str, str] = field(default_factory=dict)
    raises: bool = False

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise ValueError(f"the mode of {self.name} is {self.mode!r}, and must be one of {', '.join(MODES)}")

    @classmethod
    def read(cls, name: str, entry: Mapping[str, Any] | str | None) -> "ToolSpec":
        """From an entry of the config's `tools`, of the runner's, or of a session's; or from a mode alone."""
        entry = {"mode": entry} if isinstance(entry, str) else entry or {}
        return cls(
            name,
            entry.get("mode") or "mock",
            (entry.get("input_schema") or {}).get("properties") or {},
            entry.get("state_updates") or {},
            entry.get("on_error") == "raise",
        )

    @property
    def is_mock(self) -> bool:
        return self.mode == "mock"

    def updates_from(self, result: object) -> dict[str, Any]:
        """The state that a mock's result writes. A field that the result lacks is left out."""
        fields = result if isinstance(result, dict) else {}
        return {key: fields[field] for key, field in self.state_updates.items() if field in fields}

    def with_wishes(self, wished: "ToolSpec") -> "ToolSpec":
        """Adds what the harness asked for, which can never let more real code run."""
        return replace(
            self,
            mode="mock" if wished.is_mock else self.mode,
            state_updates=self.state_updates or wished.state_updates,
            raises=self.raises or wished.raises,
        )
