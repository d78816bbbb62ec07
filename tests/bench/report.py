"""Markdown output."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    goal: str
    measured: str
    is_met: bool


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def table(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    lines.insert(1, "|" + "---|" * len(header))
    print(*filter(None, [f"## {title}", note, "\n".join(lines)]), sep="\n\n", end="\n\n", flush=True)


def comparison(title: str, note: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    """A table of columns that share their rows' names."""
    names = next(iter(columns.values()))
    table(title, note, ["", *columns], ([name, *(column[name] for column in columns.values())] for name in names))


def targets(all_targets: Iterable[Target]) -> None:
    rows = ([target.goal, target.measured, "met" if target.is_met else "**missed**"] for target in all_targets)
    table("Targets", "", ["Target", "Measured", "Verdict"], rows)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.{2 if seconds < 0.01 else 0}f} ms"


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} KB"
