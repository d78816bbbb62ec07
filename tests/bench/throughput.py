"""The `calls` section: calls a second on the retail mix, side by side."""

from collections.abc import Sequence
from contextlib import ExitStack

from . import report, retail, wrk
from .client import Session
from .contenders import baseline, floor, mockoon, wiremock
from .contenders.base import Contender, State
from .contenders.mockyard import Mockyard, MockyardWithoutCode
from .report import Target
from .service import Store, serve
from .settings import Settings

EMBEDDED_GOAL = 2


def run(settings: Settings) -> list[Target]:
    world = retail.read_world(settings.retail)
    with ExitStack() as stack:
        start = stack.enter_context
        ours = {store: Mockyard(start(serve(settings, store))) for store in Store}
        stateful_peers: list[Contender] = [start(baseline.start(settings)), start(mockoon.start(settings, world))]
        contenders: list[Contender] = [
            *ours.values(),
            MockyardWithoutCode(ours[Store.REDIS].service),
            *stateful_peers,
            start(wiremock.start(settings, world)),
            start(floor.start(settings)),
        ]
        ratio = compare(settings, "Calls a second", contenders, stateful_peers)[ours[Store.EMBEDDED]]
    goal = f"{ours[Store.EMBEDDED].name}: at least {EMBEDDED_GOAL}x the best stateful peer's calls a second"
    return [Target(goal, f"{ratio:.2f}x", ratio >= EMBEDDED_GOAL)]


def compare(
    settings: Settings, title: str, contenders: Sequence[Contender], peers: Sequence[Contender]
) -> dict[Contender, float]:
    """Checks and times each contender, prints the table, and returns each one's ratio to the best of `peers`."""
    world = retail.read_world(settings.retail)
    for contender in contenders:
        contender.verify(world)
    rounds = _race(settings, contenders, retail.mix(world, settings.seed))
    best = max(peers, key=lambda peer: wrk.median_rate(rounds[peer]))
    ratio = {each: wrk.median_rate(rounds[each]) / wrk.median_rate(rounds[best]) for each in contenders}
    report.table(
        title,
        f"τ-bench retail, 3 reads to 1 write, `wrk -t1 -c{wrk.CONNECTIONS}` over {wrk.SESSIONS} sessions. Medians of "
        f"{settings.rounds} interleaved rounds of {settings.seconds} s, after {settings.warmup} s of warm-up. "
        f"The ratio is to the best stateful peer: {best.name}.",
        ["Server", "State", *wrk.COLUMNS, "Ratio"],
        ([each.name, each.state, *wrk.cells(rounds[each]), f"{ratio[each]:.2f}x"] for each in contenders),
    )
    return ratio


def _race(
    settings: Settings, contenders: Sequence[Contender], mix: list[retail.Call]
) -> dict[Contender, list[wrk.Round]]:
    """Every round visits every server, so that a slow spell on the machine does not fall on one alone."""
    # Copying a world for each session takes longer than a round, and with no journal nothing grows.
    kept: dict[Contender, list[Session]] = {
        each: each.open(wrk.SESSIONS) for each in contenders if each.state is State.PRIVATE
    }

    def one_round(contender: Contender, seconds: int, label: str) -> wrk.Round:
        sessions = kept.get(contender) or contender.open(wrk.SESSIONS)
        result = wrk.load(contender.client.port, sessions, [contender.request(call) for call in mix], seconds)
        contender.audit(sessions, result.completed)
        if contender not in kept:
            contender.discard(sessions)
        report.progress(f"{label}: {contender.name}: {result.rate:,.0f} calls/s")
        return result

    for contender in contenders:
        one_round(contender, settings.warmup, "warm-up")
    rounds: dict[Contender, list[wrk.Round]] = {contender: [] for contender in contenders}
    for number in range(1, settings.rounds + 1):
        for contender in contenders:
            rounds[contender].append(one_round(contender, settings.seconds, f"round {number}"))
    return rounds
