"""One turn, as an adapter needs it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from plurai.driving import attempt
from plurai.driving.attempt import Kept
from plurai.problem import undeliverable
from plurai.values import to_text

Json = Mapping[str, Any]

#: For `Turn.refuse_files`.
ANSWER = "the answer to an interrupt"


@dataclass(frozen=True)
class Turn:
    payload: Json
    config: Json

    @property
    def thread_id(self) -> str:
        return str(self.config["configurable"]["thread_id"])

    @property
    def context(self) -> dict[str, Any]:
        return dict(self.payload.get("context") or {})

    @property
    def is_pipeline(self) -> bool:
        return "input" in self.payload

    @property
    def text(self) -> str | None:
        """The user's words, or a pipeline's input as text. None when the agent opens."""
        said = next(
            (self.payload[key] for key in ("message", "input", "interrupt_choice") if key in self.payload), None
        )
        return None if said is None else to_text(said)

    @property
    def choice(self) -> Any:
        """The answer to a pending interrupt."""
        return self.payload.get("interrupt_choice", self.payload.get("message"))

    @property
    def content(self) -> str | list[Any] | None:
        """The text, or OpenAI's content parts if there are files."""
        parts = self.payload.get("parts") or []
        return parts if any(part.get("type") != "text" for part in parts) else self.text

    def refuse_files(self, carrier: str) -> None:
        """Makes the attempt an `error` if the turn has files. `carrier` is how the rest of it reaches the agent."""
        parts = (part for part in self.payload.get("parts") or () if part.get("type") != "text")
        if names := [part.get("file", {}).get("filename") or "an image" for part in parts]:
            hint = 'Drop the turn\'s `files`, or pass on `payload["parts"]` in your own `invoke_agent`.'
            raise undeliverable(", ".join(names), f"{carrier} has no place for files", hint)

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` returned when this conversation first asked for `key`."""
        return attempt.keep((self.thread_id, key), make)
