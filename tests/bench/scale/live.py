"""The `scale-sessions` section: 100,000 live sessions, all in use."""

from .. import report, wrk
from ..measure import require
from ..processes import resident_bytes
from ..report import Target
from ..service import Store, serve
from ..settings import Settings
from . import batch, workload

GOAL = 100_000


def run(settings: Settings) -> list[Target]:
    # Odd, so that a session meets both the reads and the writes of the mix.
    count = settings.scaled(GOAL) | 1
    with serve(settings, Store.REDIS) as service:
        ours, mix = workload.deploy(service)

        def weigh(stage: str) -> None:
            report.progress(f"scale-sessions: {stage}")
            weights[stage] = resident_bytes(service.pid), service.stored_bytes()

        # A few sessions first start the workers, which all of them share.
        _, first = batch.open_sessions(service, ours.env_id, wrk.SESSIONS)
        batch.send(service, first, mix, 4)
        batch.delete(service, first)
        weights: dict[str, tuple[int, int]] = {}
        weigh("Before")
        opening_rate, sessions = batch.open_sessions(service, ours.env_id, count)
        weigh("Opened")
        batch.send(service, sessions, mix, 4)
        weigh("After 4 calls each")

        rounds = []
        for _ in range(settings.rounds):
            rounds.append(wrk.load(service.client.port, sessions, mix, settings.seconds))
            reached = rounds[-1].completed % count
            sessions = sessions[reached:] + sessions[:reached]
        made, lengths = 4 * count + sum(each.completed for each in rounds), batch.journalled(service, sessions)
        weigh(f"After {made / count:.1f} calls each")
        is_whole = made <= sum(lengths) <= made + wrk.CONNECTIONS * settings.rounds and min(lengths) >= 4
        require(is_whole, f"wrk completed {made} calls; the journals hold {sum(lengths)}, the shortest {min(lengths)}")
        sample = sessions[:: count // 500]
        ours.audit(sample, sum(batch.journalled(service, sample)))
        batch.delete(service, sessions)

    report.table(
        "Many live sessions",
        f"{workload.NOTE} Each call goes to the next session, over {wrk.CONNECTIONS} connections. Medians of "
        f"{settings.rounds} rounds of {settings.seconds} s, each going on where the last one stopped.",
        ["Sessions", "Opened/s", *wrk.COLUMNS],
        [[f"{count:,}", f"{opening_rate:,.0f}", *wrk.cells(rounds)]],
    )
    base = weights["Before"]
    report.table(
        "Their memory",
        "The resident memory of the service and its workers, and Redis's `used_memory`.",
        ["", "Service", "Redis", "Service, for each session", "Redis, for each session"],
        (
            [stage, *map(report.size, now), *(report.size((a - b) / count) for a, b in zip(now, base, strict=True))]
            for stage, now in weights.items()
        ),
    )
    return [
        Target(f"{GOAL:,} live sessions, each with its calls journalled", f"{len(lengths):,}", len(lengths) >= GOAL)
    ]
