"""The `scale-neighbours` section: a quiet workspace's latency while another floods with slow handlers."""

import itertools
import json
import math
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .. import report, wrk
from ..client import Request, Session
from ..measure import require, typical
from ..report import Target, duration
from ..service import Service, Store, serve
from ..settings import Settings
from . import workload

HERE = Path(__file__).parent
HANDLER_SECONDS = 0.12
PAUSE = 0.005
# Long enough for the flood's queue to fill and its refusals to begin.
LEAD_SECONDS = 4
P99_GOAL, RATIO_GOAL = 0.025, 3
FLOODS = {"polite": "A flood that obeys `Retry-After`", "rude": "A flood that retries at once"}


@dataclass(frozen=True)
class Flooder:
    service: Service
    sessions: list[Session]
    call: Request
    seconds_alone: float

    def flood(self, manner: str, seconds: int) -> dict[int, list[float]]:
        """Returns the replies' times, by status, once the service has worked off what was left."""
        log, clients, port = self.service.settings.new_folder() / "log", len(self.sessions), self.service.client.port
        options = [f"-t{clients}", f"-c{clients}", f"-d{seconds}s"]
        printed = wrk.run(HERE / "flood.lua", options, port, self.sessions, [self.call], str(log), manner)
        require(json.loads(printed.splitlines()[-1])["broken"] == 0, f"the flood met socket errors:\n{printed}")
        times = defaultdict(list)
        for status, took in map(str.split, log.read_text().splitlines()):
            times[int(status)].append(float(took))
        require(200 in times and times.keys() <= {200, 503}, f"the flood was answered with {sorted(times)}")
        deadline = time.monotonic() + 60
        while self.service.client.attempt(self.sessions[0], self.call).status != 200:
            require(time.monotonic() < deadline, "the flooding workspace was still refused a minute later")
            time.sleep(0.2)
        return times


def run(settings: Settings) -> list[Target]:
    seconds, clients = settings.rounds * settings.seconds, max(settings.scaled(256), 64)
    with serve(settings, Store.REDIS) as service, ThreadPoolExecutor(1) as background:
        ours, mix = workload.deploy(service)
        sessions, flooder = ours.open(17), _flooder(service, clients)
        _quiet(service, sessions, mix, settings.warmup)
        report.progress("scale-neighbours: alone")
        solo, beside, answers = _quiet(service, sessions, mix, seconds), {}, {}
        for manner, name in FLOODS.items():
            report.progress(f"scale-neighbours: {name}")
            flood = background.submit(flooder.flood, manner, LEAD_SECONDS + seconds + 1)
            time.sleep(LEAD_SECONDS)
            beside[name] = _quiet(service, sessions, mix, seconds)
            answers[name] = flood.result()
        for session in flooder.sessions:
            flooder.service.as_owner(session, Request("DELETE", ""))
        ours.discard(sessions)

    report.table(
        "A quiet workspace beside a flood",
        f"{workload.NOTE} For {seconds} s, one client makes a call {PAUSE * 1e3:.0f} ms after each reply. In another "
        f"workspace, with no rate quota, {clients} clients call a handler that takes "
        f"{duration(flooder.seconds_alone)} alone, over as many sessions.",
        ["Beside", "Calls", "p50", "p99", "Slowest"],
        ([name, *_cells(times)] for name, times in ({"Nothing": solo} | beside).items()),
    )
    report.table(
        "How the flood was answered",
        f"Over {LEAD_SECONDS + seconds + 1} s. Calls still waiting at the end are left out.",
        ["", "Status", "Replies", "p50", "p99", "Slowest"],
        ([name, str(status), *_cells(times[status])] for name, times in answers.items() for status in sorted(times)),
    )
    return [
        Target(
            f"{name}: a quiet workspace's p99 is under {duration(P99_GOAL)}, or within {RATIO_GOAL}x of its own",
            f"{duration(_p99(times))}, {_p99(times) / _p99(solo):.1f}x",
            _p99(times) < P99_GOAL or _p99(times) <= RATIO_GOAL * _p99(solo),
        )
        for name, times in beside.items()
    ]


def _flooder(first: Service, clients: int) -> Flooder:
    service = first.in_new_workspace("--requests-per-second", "none")
    env_id = service.deploy(shutil.copytree(HERE / "slow", service.settings.new_folder() / "plurai_sim"))
    sessions = [service.open(env_id) for _ in range(clients)]

    def time_of(steps: int) -> float:
        return typical(lambda: service.client.send(sessions[0], Request.tool("spin", steps=steps)).seconds, 5)

    # The loop is sized to this machine and this build.
    steps = 10_000
    for _ in range(3):
        steps = round(steps * HANDLER_SECONDS / time_of(steps))
    return Flooder(service, sessions, Request.tool("spin", steps=steps), time_of(steps))


def _quiet(service: Service, sessions: Sequence[Session], mix: Sequence[Request], seconds: int) -> list[float]:
    deadline, calls, times = time.monotonic() + seconds, zip(itertools.cycle(sessions), itertools.cycle(mix)), []
    while time.monotonic() < deadline:
        times.append(service.client.send(*next(calls)).seconds)
        time.sleep(PAUSE)
    return times


def _p99(times: Sequence[float]) -> float:
    return sorted(times)[math.ceil(0.99 * len(times)) - 1]


def _cells(times: Sequence[float]) -> list[str]:
    return [f"{len(times):,}", *map(duration, [statistics.median(times), _p99(times), max(times)])]
