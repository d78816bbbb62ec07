"""Load, from wrk."""

import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import report
from .client import Request, Session, headers
from .measure import require
from .processes import HOST, Command, output

CONNECTIONS = 64
# Taken in turn, so requests in flight rarely share one. A prime, so each meets every request of a mix.
SESSIONS = 257
# In a body, load.lua replaces this with the request's number, which is as wide.
NUMBER = "@@@@@@@@@"
COLUMNS = ["Calls/s", "Range", "p50", "p99"]
LOAD = Path(__file__).with_name("load.lua")


@dataclass(frozen=True)
class Round:
    completed: int
    rate: float
    p50: float
    p99: float


def run(
    script: Path, options: Command, port: int, sessions: Sequence[Session], requests: Sequence[Request], *arguments: str
) -> str:
    """Returns what wrk printed. The script is given the plan's file, and then `arguments`."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as plan:
        plan.write(_plan(port, sessions, requests))
        plan.flush()
        command: Command = ["wrk", *options, "--timeout", "60s", "-s", script, f"http://{HOST}:{port}"]
        return output([*command, "--", plan.name, *arguments], {"LUA_PATH": f"{LOAD.parent}/?.lua;;"})


def load(port: int, sessions: Sequence[Session], requests: Sequence[Request], seconds: int) -> Round:
    printed = run(LOAD, ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s"], port, sessions, requests)
    summary = json.loads(printed.splitlines()[-1])
    require(summary["refused"] == summary["broken"] == 0, f"wrk met error statuses or socket errors:\n{printed}")
    # Lets the server finish what wrk left in flight, before anything else is measured.
    time.sleep(0.1 + summary["p99"] / 1e6)
    rate = summary["completed"] / summary["micros"] * 1e6
    return Round(summary["completed"], rate, summary["p50"] / 1e6, summary["p99"] / 1e6)


def median_rate(rounds: Sequence[Round]) -> float:
    require(all(each.completed for each in rounds), "no request was answered in a whole round")
    return statistics.median(each.rate for each in rounds)


def cells(rounds: Sequence[Round]) -> list[str]:
    rates = [each.rate for each in rounds]
    return [
        f"{median_rate(rounds):,.0f}",
        f"{min(rates):,.0f} to {max(rates):,.0f}",
        report.duration(statistics.median(each.p50 for each in rounds)),
        report.duration(statistics.median(each.p99 for each in rounds)),
    ]


def _plan(port: int, sessions: Sequence[Session], requests: Sequence[Request]) -> str:
    def session_table(session: Session) -> str:
        fields = {"Host": f"{HOST}:{port}"} | headers(session)
        return _table(path=session.path, headers="".join(f"{k}: {v}\r\n" for k, v in fields.items()) + "\r\n")

    def request_table(request: Request) -> str:
        text = request.text()
        body, number, rest = text.partition(NUMBER)
        target = f"{request.path} HTTP/1.1\r\nContent-Length: {len(text)}\r\n"
        return _table(method=f"{request.method} ", target=target, body=body, after_number=rest if number else None)

    # One Lua function can hold only 65,536 tables.
    groups = (",\n".join(map(session_table, sessions[at : at + 10_000])) for at in range(0, len(sessions), 10_000))
    session_groups = ",\n".join(f"function() return {{ {group} }} end" for group in groups)
    request_tables = ",\n".join(map(request_table, requests))
    return f"return {{ session_groups = {{ {session_groups} }}, requests = {{ {request_tables} }} }}"


def _table(**fields: str | None) -> str:
    # These strings are ASCII, which JSON and Lua quote alike.
    return "{" + ", ".join(f"{name} = {json.dumps(text)}" for name, text in fields.items() if text is not None) + "}"
