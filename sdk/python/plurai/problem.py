"""What keeps a harness from going on."""

from typing import Literal

Kind = Literal["import_failed", "not_intercepted", "unknown_tool", "invalid_harness", "attempt_failed"]


class HarnessError(Exception):
    """A fault in how the agent is hooked up, and not in the agent. `fix` is a new text for the harness."""

    def __init__(self, kind: Kind, message: str, hint: str | None = None, fix: str | None = None) -> None:
        super().__init__(kind, message, hint, fix)
        self.kind = kind
        self.message = message
        self.hint = hint
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


def unknown_tool(*names: str) -> HarnessError:
    return HarnessError(
        "unknown_tool",
        f"the agent has {'a tool' if len(names) == 1 else 'tools'} that the config lacks: {', '.join(names)}",
        "Add each under `tools` in plurai.config.yaml, with `mode: mock`, `real` or `observe`.",
    )


def undeliverable(files: str, reason: str, hint: str) -> HarnessError:
    """An agent that never got a file is not to blame for ignoring it."""
    return HarnessError("attempt_failed", f"the harness cannot give the agent {files}: {reason}", hint)


def called_during_import(name: str) -> HarnessError:
    return HarnessError(
        "import_failed",
        f"the mock tool {name} was called while the agent was being imported, before any session exists",
        "Import that part of the agent in `invoke_agent`.",
    )
