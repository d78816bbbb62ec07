"""Runs the chosen sections. The report goes to stdout as Markdown, and progress to stderr."""

import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from . import environments, features, machine, pages, report, runs, scan, sdks, sessions, targets, throughput
from .commands import agentforce, authoring, everyday, suites, worlds
from .scale import live, neighbours, soak, telemetry
from .settings import Settings

SECTIONS = {
    "targets-calls": targets.calls,
    "targets-mcp": targets.mcp,
    "targets-sessions": targets.sessions,
    "targets-start": targets.start,
    "calls": throughput.run,
    "sessions": sessions.run,
    "environments": environments.run,
    "features": features.run,
    "runs": runs.run,
    "scan": scan.run,
    "commands-audit": suites.audit,
    "commands-replay": suites.replay,
    "commands-python": suites.run_python,
    "commands-node": suites.run_node,
    "commands-records": worlds.local,
    "commands-env": worlds.saved,
    "commands-import": authoring.imports,
    "commands-generate": authoring.generate,
    "commands-scan": authoring.scan_javascript,
    "commands-agentforce": agentforce.run,
    "commands-everyday": everyday.run,
    "sdks": sdks.run,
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
        verdicts = []
        for name in settings.sections:
            started = time.monotonic()
            verdicts += SECTIONS[name](settings)
            report.progress(f"{name}: done in {time.monotonic() - started:.0f} s")
    if verdicts:
        report.targets(verdicts)
    return 0 if all(target.is_met for target in verdicts) else MISSED


try:
    sys.exit(main())
except Exception:
    traceback.print_exc()
    sys.exit(NOT_MEASURED)
