"""The `runs` section: replaying τ-bench airline, and what `mockyard run` adds to an attempt."""

import statistics
import sys
from collections.abc import Mapping

from . import report, shop
from .environments import copy_tau
from .measure import require_equal, timed
from .report import Target, duration
from .service import Store, command, serve
from .settings import Settings

REPLAYS = 5
AIRLINE_CALLS = 1_164
AIRLINE_TALLY = {"pass": 84, "fail": 116, "error": 0}
REPLAY = "`replay` of τ-bench airline, from a cold start"


def run(settings: Settings) -> list[Target]:
    report.progress("runs: replay")
    replays = [replay(settings) for _ in range(REPLAYS)]
    typical = statistics.median(replays)
    report.table(
        "Replay",
        f"The whole command, {REPLAYS} times, each in a new copy of the folder and with no service. "
        f"All {AIRLINE_CALLS:,} tool results matched the recording.",
        ["", "Median", "Fastest", "Slowest"],
        [[REPLAY, *map(duration, [typical, min(replays), max(replays)])]],
    )

    many, few = settings.scaled(1_000), settings.scaled(100)
    cases = [(many, 1), (few, 1), (many, 4)]
    report.progress(f"runs: {Store.EMBEDDED}")
    measured = {Store.EMBEDDED: {case: per_attempt(settings, {}, *case) for case in cases}}
    report.progress(f"runs: {Store.REDIS}")
    with serve(settings, Store.REDIS) as service:
        measured[Store.REDIS] = {case: per_attempt(settings, service.variables, *case) for case in cases}
    report.comparison(
        "Runs",
        "The whole of one `mockyard run` in a new folder, divided by its attempts, so starting Python and uploading "
        "are included. An attempt has three scripted turns, each with one mocked call, and is graded by "
        "`expect.actions`. The agent does nothing else. The embedded store is the command's own, with no service.",
        {store: {label(*case): duration(each) for case, each in times.items()} for store, times in measured.items()},
    )

    slowest = max(times[many, 1] for times in measured.values())
    return [
        Target(f"{REPLAY}: under 2 s", duration(typical), typical < 2),
        Target(f"`run` of {label(many, 1)}: under 10 ms each", duration(slowest), slowest < 0.01),
    ]


def label(attempts: int, jobs: int) -> str:
    return f"{attempts:,} attempts, `--jobs {jobs}`"


def replay(settings: Settings) -> float:
    folder, recording = copy_tau(settings, settings.airline), settings.airline / "conversations.jsonl"
    seconds, printed = timed(
        lambda: command(settings, "replay", recording, "--local", "--min-pass", "0", "--dir", folder)
    )
    require_equal(printed["calls"], {"total": AIRLINE_CALLS, "matched": AIRLINE_CALLS}, "the count of replayed calls")
    require_equal(printed["tally"], AIRLINE_TALLY, "the replay's tally")
    return seconds


def per_attempt(settings: Settings, variables: Mapping[str, str], attempts: int, jobs: int) -> float:
    folder, env = shop.write(settings, attempts), {"MOCKYARD_PYTHON": sys.executable, **variables}
    options = ["--jobs", str(jobs), *([] if variables else ["--local"])]
    seconds, printed = timed(lambda: command(settings, "run", *options, "--dir", folder, env=env))
    require_equal(printed["tally"], {"pass": attempts, "fail": 0, "error": 0}, "the run's tally")
    return seconds / attempts
