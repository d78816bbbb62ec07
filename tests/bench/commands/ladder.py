"""Times commands on inputs of growing size, and tabulates how they grow."""

import json
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import processes, report
from ..measure import require_equal, timed
from ..report import duration
from ..settings import Settings

# A command that takes longer is stopped, and so is its column.
LIMIT_SECONDS = 100
NOTE = "One sample each, from the process's start to its exit. Growth is the last column over the one before it."


@dataclass
class Column:
    settings: Settings
    size: int
    # None for the command that was stopped.
    seconds: dict[str, float | None] = field(default_factory=dict)

    def time(self, row: str, *arguments: str | Path, env: Mapping[str, str] | None = None) -> Any:
        """Runs `mockyard`, and returns its JSON."""
        command: processes.Command = [self.settings.bin_dir / "mockyard", *arguments, "--json"]
        self.seconds[row] = None
        seconds, printed = timed(lambda: processes.output(command, env, LIMIT_SECONDS))
        self.seconds[row] = seconds
        report.progress(f"{self.size:,}: {row}: {duration(seconds)}")
        return json.loads(printed)

    def cell(self, row: str) -> str:
        if row not in self.seconds:
            return "not reached"
        seconds = self.seconds[row]
        return f"over {LIMIT_SECONDS} s" if seconds is None else duration(seconds)


def climb(
    settings: Settings, title: str, note: str, largest: int, unit: str, measure: Callable[[Column], None]
) -> None:
    columns = [Column(settings, size) for size in settings.ladder(largest)]
    for column in columns:
        try:
            measure(column)
        except subprocess.TimeoutExpired:
            report.progress(f"{title}: stopped at {column.size:,} {unit}")

    def growth(row: str) -> str:
        usual, large = (column.seconds.get(row) for column in columns[-2:])
        return f"{large / usual:.1f}x" if usual and large else ""

    report.table(
        title,
        f"{note} {NOTE}",
        ["", *(f"{column.size:,} {unit}" for column in columns), "Growth"],
        ([row, *(column.cell(row) for column in columns), growth(row)] for row in columns[0].seconds),
    )


def write_lines(file: Path, documents: list[dict[str, Any]]) -> Path:
    file.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return file


def require_passes(printed: Any, attempts: int) -> None:
    require_equal(printed["tally"], {"pass": attempts, "fail": 0, "error": 0}, "the tally")
