"""The `features` section: each feature through its own interface, on small and large generated inputs."""

from .. import report, wrk
from ..report import Target
from ..service import Store, serve
from ..settings import Settings
from . import commands, limits, long_session, protocols, queries
from .warehouse import Warehouse


def run(settings: Settings) -> list[Target]:
    small, large = Warehouse(settings, 1_000), Warehouse(settings, settings.scaled(1_000_000))
    report.progress("features: local commands")
    report.comparison(
        "Local commands",
        "From the process's start to its exit. A first time is one sample, and the rest are medians.",
        {f"{world.size:,} records": commands.local(settings, world) for world in [small, large]},
    )

    deployed, histories, guards, rates = {}, {}, {}, []
    for store in Store:
        for world in [small, large]:
            column = f"{world.size:,} records, {store}"
            report.progress(f"features: {column}")
            with serve(settings, store) as service:
                env_id, deploying = commands.deploy(service, world)
                deployed[column] = deploying | queries.measure(service, env_id, world)
            deployed[column] |= commands.restart(service, env_id, world)
        report.progress(f"features: protocols, a long session and limits, {store}")
        with serve(settings, store) as service:
            env_id = service.deploy(small.folder, "--new")
            rates += protocols.measure(service, env_id, small)
            histories[str(store)] = long_session.measure(service)
            guards[str(store)] = limits.measure(service, env_id, small)

    report.comparison("Deploying and querying", queries.NOTE, deployed)
    report.table("HTTP and MCP", protocols.NOTE, ["Store", "Protocol", *wrk.COLUMNS], rates)
    report.comparison("A long session", long_session.note(settings), histories)
    report.comparison("Runaway handlers", limits.NOTE, guards)
    return []
