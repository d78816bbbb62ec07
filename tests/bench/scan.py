"""The `scan` section: a small agent alone, and in a repository of 5,000 files."""

import itertools
import shutil
import statistics
import sysconfig
from pathlib import Path

from . import report
from .measure import require_equal, timed
from .report import Target, duration, size
from .service import command
from .settings import ROOT, Settings

SCANS = 5


def run(settings: Settings) -> list[Target]:
    report.progress("scan")
    many, rows, seconds = settings.scaled(5_000), [], 0.0
    for count in (0, many):
        repository = settings.new_folder()
        shutil.copytree(ROOT / "examples/billing/billing_agent", repository / "billing_agent")
        total = fill(repository, python_sources(), count)
        seconds = statistics.median(scan(settings, repository) for _ in range(SCANS))
        rows.append([f"The billing agent and {count:,} other files", size(total), duration(seconds)])
    report.table(
        "Scan",
        f"The whole of a first `mockyard scan`, the median of {SCANS}. The other files are the standard library's, "
        "without its tests, and the benchmark's own libraries', repeated as needed.",
        ["Repository", "Their source", "Time"],
        rows,
    )
    return [Target(f"`scan` of {many:,} files: under 2 s", duration(seconds), seconds < 2)]


def python_sources() -> list[tuple[Path, Path]]:
    roots = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
    sources = [(root, path.relative_to(root)) for root in roots for path in sorted(root.rglob("*.py"))]
    return [(root, path) for root, path in sources if not {"test", "tests", "site-packages"} & set(path.parts)]


def fill(repository: Path, sources: list[tuple[Path, Path]], count: int) -> int:
    """Each source is a root and a path within it. Returns the bytes copied."""
    total = 0
    for number, (root, path) in enumerate(itertools.islice(itertools.cycle(sources), count)):
        copy = repository / f"vendor{number // len(sources)}" / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        total += copy.write_bytes((root / path).read_bytes())
    return total


def scan(settings: Settings, repository: Path) -> float:
    shutil.rmtree(repository / "plurai_sim", ignore_errors=True)
    seconds, printed = timed(lambda: command(settings, "scan", repository))
    require_equal((printed["agent"]["name"], len(printed["tools"])), ("graph", 5), "what the scan found")
    return seconds
