"""Runs the chosen sections. The report goes to stdout as Markdown, and progress to stderr."""

import signal
import sys
import tempfile
import traceback
from pathlib import Path

from . import environments, features, machine, pages, report, runs, scan, sessions, throughput
from .scale import live, neighbours, soak, telemetry
from .settings import Settings

SECTIONS = {
    "calls": throughput.run,
    "sessions": sessions.run,
    "environments": environments.run,
    "features": features.run,
    "runs": runs.run,
    "scan": scan.run,
    "pages": pages.run,
    "scale-sessions": live.run,
    "scale-soak": soak.run,
    "scale-neighbours": neighbours.run,
    "scale-telemetry": telemetry.run,
}
MISSED, NOT_MEASURED = 1, 3


def main() -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="mockyard-bench.") as scratch:
        settings = Settings.parse(list(SECTIONS), Path(scratch))
        machine.describe(settings)
        targets = [target for name in settings.sections for target in SECTIONS[name](settings)]
    if targets:
        report.targets(targets)
    return 0 if all(target.is_met for target in targets) else MISSED


try:
    sys.exit(main())
except Exception:
    traceback.print_exc()
    sys.exit(NOT_MEASURED)
