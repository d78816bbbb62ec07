"""The `targets-*` sections: the five headline targets, with authentication, quotas and the journal on."""

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from . import report, retail, throughput
from .client import Request, Session
from .contenders import baseline, floor, mockoon
from .contenders.mockyard import Mockyard, MockyardOverMcp, MockyardWithoutCode
from .features.warehouse import WRITE_TOOL, Warehouse
from .measure import require_equal
from .processes import resident_bytes
from .report import Target, duration, size
from .service import Service, Store, serve
from .settings import Settings

PEER_GOAL, FLOOR_GOAL, MCP_GOAL, OPENING_GOAL = 4, 0.85, 5, 50
START_GOAL, MEMORY_GOAL = 0.1, 50_000_000
FORKED_CALLS = 20
OPENINGS_A_ROUND = 100
STARTS = 9


@contextmanager
def _with_quotas(settings: Settings) -> Iterator[Service]:
    """Every quota is counted. The rate's is raised so that the load is not refused."""
    with serve(settings, Store.REDIS) as service:
        yield service.in_new_workspace("--requests-per-second", "1000000")


def _briefly_warmed(settings: Settings) -> Settings:
    """The long warm-up is for Java, which is not among these."""
    return replace(settings, warmup=min(settings.warmup, 3))


def calls(settings: Settings) -> list[Target]:
    with (
        _with_quotas(settings) as service,
        baseline.start(settings) as fastapi,
        mockoon.start(settings, retail.read_world(settings.retail)) as crud,
        floor.start(settings) as bare,
    ):
        starlark, inferred = Mockyard(service), MockyardWithoutCode(service)
        contenders = [starlark, inferred, fastapi, crud, bare]
        ratio = throughput.compare(_briefly_warmed(settings), "Calls, with quotas on", contenders, [fastapi, crud])
    lead, share = ratio[starlark], ratio[inferred] / ratio[bare]
    return [
        Target(f"Starlark on Redis: at least {PEER_GOAL}x the best stateful peer", f"{lead:.2f}x", lead >= PEER_GOAL),
        Target(f"Tools with no code: at least {FLOOR_GOAL:.0%} of the floor", f"{share:.0%}", share >= FLOOR_GOAL),
    ]


def mcp(settings: Settings) -> list[Target]:
    with _with_quotas(settings) as service, baseline.start_mcp(settings) as peer:
        ours = MockyardOverMcp(service)
        lead = throughput.compare(_briefly_warmed(settings), "MCP, with quotas on", [ours, peer], [peer])[ours]
    return [Target(f"MCP: at least {MCP_GOAL}x the official Python SDK's server", f"{lead:.2f}x", lead >= MCP_GOAL)]


def sessions(settings: Settings) -> list[Target]:
    mix = retail.mix(retail.read_world(settings.retail), settings.seed)
    with _with_quotas(settings) as service, baseline.start(settings) as peer:
        worlds = {"τ-bench retail": (Mockyard(service).env_id, [call.as_tool() for call in mix[:FORKED_CALLS]])}
        for records in (1_000, settings.scaled(1_000_000)):
            report.progress(f"targets-sessions: {records:,} records")
            world = Warehouse(settings, records)
            worlds[f"{records:,} records"] = (service.deploy(world.folder), _history(settings, world))
        samples: dict[str, list[tuple[float, float, float]]] = {name: [] for name in worlds}
        copies = []
        for _ in range(settings.rounds):
            copies += [peer.opening().seconds for _ in range(10)]
            for name, (env_id, history) in worlds.items():
                samples[name] += _open_and_fork(service, env_id, history)
        service.discard([])

    theirs = statistics.median(copies)
    ours = {name: [statistics.median(each) for each in zip(*rows, strict=True)] for name, rows in samples.items()}
    report.table(
        "Opening and forking, with quotas on",
        f"On {Store.REDIS}. Medians over one keep-alive connection, in {settings.rounds} interleaved rounds. Every "
        f"ratio is to the deep-copy baseline opening τ-bench retail, which took {duration(theirs)}.",
        ["World", "Open", f"Fork of {FORKED_CALLS} calls", "The fork's first call"],
        (
            [name, *(f"{duration(each)}, {theirs / each:.0f}x" for each in (opening, fork)), duration(call)]
            for name, (opening, fork, call) in ours.items()
        ),
    )
    leads = {
        action: theirs / max(times[column] for times in ours.values())
        for column, action in enumerate(["Opening a session", f"Forking one of {FORKED_CALLS} calls"])
    }
    goal = f"on the slowest world: at least {OPENING_GOAL}x faster than the baseline opens one"
    return [Target(f"{action}, {goal}", f"{lead:.0f}x", lead >= OPENING_GOAL) for action, lead in leads.items()]


def _history(settings: Settings, world: Warehouse) -> list[Request]:
    indexes = random.Random(settings.seed).sample(range(world.size), FORKED_CALLS)
    ids = [world.item(index)["item_id"] for index in indexes]
    return [
        Request.tool("read_item", item_id=id) if turn % 4 else Request.tool(WRITE_TOOL, item_id=id, label="Changed")
        for turn, id in enumerate(ids)
    ]


def _open_and_fork(service: Service, env_id: str, history: list[Request]) -> Iterator[tuple[float, float, float]]:
    parent = service.open(env_id)
    replies = [service.client.send(parent, request) for request in history]
    expected = {"seq": len(history) + 1, "result": replies[-1].body["result"]}
    for _ in range(OPENINGS_A_ROUND):
        opened, forked = service.opening(env_id), service.as_owner(parent, Request("POST", "/fork", {}))
        call = service.client.send(Session.opened(forked.body), history[-1])
        require_equal(call.body, expected, "a fork's first reply")
        for reply in (opened, forked):
            service.as_owner(Session.opened(reply.body), Request("DELETE", ""))
        yield opened.seconds, forked.seconds, call.seconds


def start(settings: Settings) -> list[Target]:
    measured = {store: _starts(settings, store) for store in Store}
    report.table(
        "Starting",
        f"From starting `mockyard serve`, in {STARTS} starts. The first answer is an authenticated list of the "
        "environments, and the memory is read then, with no revision loaded. The tool's answer is the median after a "
        "restart with τ-bench retail deployed, and includes opening a session.",
        ["Store", "The first answer", "A Starlark tool's answer", "Resident, at most"],
        ([store, duration(bare), duration(tool), size(memory)] for store, (bare, tool, memory) in measured.items()),
    )
    bare, tool, memory = map(max, zip(*measured.values(), strict=True))
    return [
        Target(f"Start to first answer: under {duration(START_GOAL)}", duration(bare), bare < START_GOAL),
        Target(
            f"Start to a τ-bench retail tool's answer: under {duration(START_GOAL)}", duration(tool), tool < START_GOAL
        ),
        Target(f"With no revision loaded: under {size(MEMORY_GOAL)}", size(memory), memory < MEMORY_GOAL),
    ]


def _starts(settings: Settings, store: Store) -> tuple[float, float, float]:
    report.progress(f"targets-start: {store}")
    id, order = next(iter(retail.read_world(settings.retail)["order"].items()))
    with serve(settings, store) as deployed:
        env_id = Mockyard(deployed).env_id
    bare, tool, memory = [], [], []
    for _ in range(STARTS):
        started = time.perf_counter()
        with serve(settings, store) as service:
            service.as_owner(Session("/api/v1"), Request("GET", "/environments"))
            bare.append(time.perf_counter() - started)
            memory.append(resident_bytes(service.pid))
        started = time.perf_counter()
        with serve(settings, store, deployed.data_dir) as service:
            reply = service.client.send(service.open(env_id), retail.Call("order", id).as_tool())
            tool.append(time.perf_counter() - started)
        require_equal(reply.body["result"], order, "the first result after a restart")
    return statistics.median(bare), statistics.median(tool), max(memory)
