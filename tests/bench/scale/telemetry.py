"""The `scale-telemetry` section: what exporting every span and metric costs."""

from .. import report, wrk
from ..client import Client, Request, Session
from ..measure import require
from ..processes import HOST, free_port
from ..report import Target
from ..service import Store, serve
from ..settings import Settings
from . import sink, workload

COST_GOAL = 0.15
# Dropping spans is cheap, so the cost counts only if nearly all arrive.
DELIVERY_GOAL = 0.99
OFF, ON = "Off", "OTLP and Prometheus"


def run(settings: Settings) -> list[Target]:
    rounds: dict[str, list[wrk.Round]] = {OFF: [], ON: []}
    with sink.start() as received:
        prometheus = Client(free_port())
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": received.url,
            "OTEL_TRACES_SAMPLER": "always_on",
            "OTEL_METRIC_EXPORT_INTERVAL": "1000",
            "MOCKYARD_METRICS_LISTEN": f"{HOST}:{prometheus.port}",
        }
        with serve(settings, Store.REDIS) as off, serve(settings, Store.REDIS, variables=variables) as on:
            deployed = {OFF: workload.deploy(off), ON: workload.deploy(on)}
            for number, seconds in enumerate([settings.warmup, *[settings.seconds] * settings.rounds]):
                # Each goes first in turn.
                for name in [OFF, ON] if number % 2 else [ON, OFF]:
                    ours, mix = deployed[name]
                    sessions = ours.open(wrk.SESSIONS)
                    rounds[name].append(result := wrk.load(ours.client.port, sessions, mix, seconds))
                    ours.audit(sessions, result.completed)
                    ours.discard(sessions)
                    received.read()
                    label = f"round {number}" if number else "warm-up"
                    report.progress(f"scale-telemetry: {label}: {name}: {result.rate:,.0f} calls/s")
            scraped = prometheus.send(Session(""), Request("GET", "/metrics")).body.decode()
        # The service sends its last spans as it stops.
        received.read()

    made = sum(each.completed for each in rounds[ON])
    lines = scraped.splitlines()
    counted = sum(float(line.split()[-1]) for line in lines if line.startswith("mockyard_tool_calls_total"))
    in_flight = wrk.CONNECTIONS * len(rounds[ON])
    require(made <= counted <= made + in_flight, f"wrk completed {made} calls, and Prometheus has {counted}")
    require(received.metric_exports > 0, "no metrics were exported")
    calls = sum(count for name, count in received.spans.items() if name.endswith("/tools/{tool}"))
    handlers = sum(count for name, count in received.spans.items() if name.startswith("handler "))

    timed = {name: results[1:] for name, results in rounds.items()}
    report.table(
        "Telemetry",
        f"{workload.NOTE} Medians of {settings.rounds} alternating rounds of {settings.seconds} s. Every request is "
        "traced, and metrics are exported each second, to a receiver on the same cores that only keeps the bytes. "
        f"With its warm-up, the service counted {counted:,.0f} calls; {calls:,} request spans and {handlers:,} "
        "handler spans arrived for them.",
        ["Telemetry", *wrk.COLUMNS],
        ([name, *wrk.cells(results)] for name, results in timed.items()),
    )
    cost, delivered = 1 - wrk.median_rate(timed[ON]) / wrk.median_rate(timed[OFF]), min(calls, handlers) / counted
    return [
        Target(f"Telemetry costs under {COST_GOAL:.0%} of calls a second", f"{cost:.1%}", cost < COST_GOAL),
        Target(f"Meanwhile {DELIVERY_GOAL:.0%} of spans arrive", f"{delivered:.1%}", delivered >= DELIVERY_GOAL),
    ]
