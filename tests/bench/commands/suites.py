"""Commands whose work grows with the scenarios: `audit`, `replay`, `report` and `run`."""

import json
import random
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from .. import processes, report, shop
from ..environments import copy_tau
from ..measure import require, require_equal, timed
from ..report import Target, duration
from ..settings import Settings
from .ladder import Column, climb, require_passes, write_lines

SCENARIOS = 10_000
AUDITS, AUDIT_GOAL = 3, 2
SHOP = "Each scenario cancels one order, of twice as many. The store is the command's own."


def _shop(column: Column) -> tuple[Path, list[str]]:
    orders = shop.draw(column.settings, 2 * column.size, column.size)
    return shop.write(column.settings, 2 * column.size, orders), orders


def audit(settings: Settings) -> list[Target]:
    def measure(column: Column) -> None:
        folder, _ = _shop(column)
        column.time("`check`", "check", "--dir", folder)
        printed = column.time("`audit`", "audit", "--dir", folder)
        require_equal(
            (printed["scenarios"], printed["findings"]), (column.size, []), "what the audit covered and found"
        )

    climb(settings, "Auditing", SHOP, SCENARIOS, "scenarios", measure)
    targets = []
    for suite in (settings.airline, settings.retail):
        seconds = statistics.median(_audit_tau(settings, suite) for _ in range(AUDITS))
        goal = f"`audit` of τ-bench {suite.name}: under {AUDIT_GOAL} s"
        targets.append(Target(goal, duration(seconds), seconds < AUDIT_GOAL))
    return targets


def _audit_tau(settings: Settings, suite: Path) -> float:
    """These suites have findings, so the command exits with 1."""
    folder = copy_tau(settings, suite)
    command: processes.Command = [settings.bin_dir / "mockyard", "audit", "--json", "--dir", folder]
    env = processes.environment(None)
    seconds, done = timed(lambda: subprocess.run(command, env=env, capture_output=True, text=True, check=False))
    require(done.returncode in {0, 1}, f"the audit of {suite.name} exited with {done.returncode}:\n{done.stderr}")
    scenarios = len((folder / "scenarios.jsonl").read_text().splitlines())
    require_equal(json.loads(done.stdout)["scenarios"], scenarios, f"the count of audited {suite.name} scenarios")
    report.progress(f"audit of {suite.name}: {duration(seconds)}")
    return seconds


def replay(settings: Settings) -> list[Target]:
    climb(settings, "Replaying and reporting", f"{SHOP} A fifth fail.", SCENARIOS, "scenarios", _many_conversations)
    note = "One conversation, in which each call cancels another order, graded against as many actions."
    climb(settings, "Replaying a long conversation", note, 10_000, "changed records", _long_conversation)
    return []


def _many_conversations(column: Column) -> None:
    folder, orders = _shop(column)
    failing = set(random.Random(column.settings.seed).sample(orders, column.size // 5))
    recording = write_lines(folder.parent / "chats.jsonl", [shop.conversation(id, id not in failing) for id in orders])
    tally = {"pass": column.size - len(failing), "fail": len(failing), "error": 0}

    def time(row: str, *arguments: str | Path) -> Any:
        return column.time(row, *arguments, "--local", "--dir", folder)

    first = time("`replay`", "replay", recording, "--strict", "--min-pass", "0")
    files = [f"--report={folder.parent / 'report'}.{ending}" for ending in ("md", "json", "xml")]
    for printed in [
        first,
        time("`replay --baseline`", "replay", recording, "--min-pass", "0", "--baseline", first["run_id"]),
        time("`report`", "report"),
        time("`report --baseline`", "report", "--baseline", first["run_id"]),
        time("`report`, to three files", "report", *files),
    ]:
        require_equal(printed["tally"], tally, "the tally")
    listed = time("`report --list`", "report", "--list")
    require(first["run_id"] in json.dumps(listed), "the first run is not listed")
    shown = time("`report --attempt`", "report", "--attempt", f"cancel-{orders[-1]}")
    require(f"Please cancel {orders[-1]}." in json.dumps(shown), "the attempt's conversation is not shown")


def _long_conversation(column: Column) -> None:
    folder, orders = _shop(column)
    actions = [{"tool": "cancel_order", "args": {"order_id": order}} for order in orders]
    write_lines(folder / "scenarios.jsonl", [{"id": "all", "turns": ["Cancel them"], "expect": {"actions": actions}}])
    messages = [message for order in orders for message in shop.messages(order, cancels=True)]
    recording = write_lines(folder.parent / "chat.jsonl", [{"scenario": "all", "messages": messages}])
    printed = column.time("`replay`", "replay", recording, "--strict", "--local", "--dir", folder)
    require_passes(printed, 1)
    require_equal(printed["calls"], {"total": column.size, "matched": column.size}, "the count of replayed calls")
    column.time("`report --attempt`", "report", "--attempt", "all", "--local", "--dir", folder)


def run_python(settings: Settings) -> list[Target]:
    return _run(settings, "Python", "simulate.py", shop.HARNESS)


def run_node(settings: Settings) -> list[Target]:
    return _run(settings, "Node", "simulate.mjs", shop.NODE_HARNESS)


def _run(settings: Settings, language: str, file: str, harness: str) -> list[Target]:
    def measure(column: Column) -> None:
        folder, orders = _shop(column)
        (folder / "simulate.py").unlink()
        (folder / file).write_text(harness)
        for row, chosen in {"`run` of one": [f"cancel-{orders[0]}"], "`run` of all": []}.items():
            printed = column.time(
                row, "run", *chosen, "--local", "--dir", folder, env={"MOCKYARD_PYTHON": sys.executable}
            )
            require_passes(printed, len(chosen) or column.size)

    note = f"{SHOP} An attempt has three scripted turns, each with one mocked call, and four run at once."
    climb(settings, f"Running a {language} harness", note, SCENARIOS, "scenarios", measure)
    return []
