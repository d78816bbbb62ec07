"""The `scale-soak` section: whether memory stays flat while sessions come and go."""

import time
from dataclasses import dataclass

from .. import report
from ..measure import require, require_equal
from ..processes import resident_bytes
from ..report import Target
from ..service import Store, serve
from ..settings import Settings
from . import batch, workload

CALLS = 50
GROWTH_GOAL = 0.1


@dataclass(frozen=True)
class Sample:
    seconds: float
    sessions: int
    service_bytes: int
    redis_bytes: int


def run(settings: Settings) -> list[Target]:
    at_once, interval = settings.scaled(500) | 1, min(60, settings.soak / 10)
    samples: list[Sample] = []
    with serve(settings, Store.REDIS) as service:
        ours, mix = workload.deploy(service)
        began, finished = time.monotonic(), 0
        while not samples or samples[-1].seconds < settings.soak:
            _, sessions = batch.open_sessions(service, ours.env_id, at_once)
            batch.send(service, sessions, mix, CALLS)
            require_equal(batch.journalled(service, sessions), [CALLS] * at_once, "the journals' lengths")
            finished, elapsed = finished + at_once, time.monotonic() - began
            if elapsed >= min(interval * (len(samples) + 1), settings.soak):
                samples.append(Sample(elapsed, finished, resident_bytes(service.pid), service.stored_bytes()))
                report.progress(f"scale-soak: {elapsed:.0f} s: {report.size(samples[-1].service_bytes)}")
            batch.delete(service, sessions)
    require(len(samples) > 1, "the soak was too short to compare two samples")

    first, last = samples[0], samples[-1]
    report.table(
        "Soak",
        f"{workload.NOTE} Again and again, {at_once} sessions are opened, given {CALLS} calls each, and deleted: "
        f"{last.sessions * CALLS / last.seconds:,.0f} calls a second overall. Memory is read just before a deletion.",
        ["Time", "Sessions so far", "Service and workers, resident", "Redis"],
        (
            [f"{each.seconds:.0f} s", f"{each.sessions:,}", *map(report.size, [each.service_bytes, each.redis_bytes])]
            for each in samples
        ),
    )
    growth = max(each.service_bytes for each in samples[1:]) / first.service_bytes - 1
    goal = f"Memory never grows {GROWTH_GOAL:.0%} past its first sample, in a soak of {settings.soak} s"
    return [Target(goal, f"{growth:+.1%}", growth < GROWTH_GOAL)]
