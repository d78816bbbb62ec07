"""Grows a session through the Python SDK, and prints the seconds that each method took. client.mjs is its twin."""

import json
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from plurai import Environment  # type: ignore[import-not-found]

plan = json.loads(sys.argv[1])
samples: dict[str, list[float]] = defaultdict(list)


def timed(row: str, method: Callable[..., Any], *arguments: object) -> Any:
    start = time.perf_counter()
    result = method(*arguments)
    samples[row].append(time.perf_counter() - start)
    return result


def check(actual: object, expected: object) -> None:
    if actual != expected:
        sys.exit(f"{actual!r} is not {expected!r}")


environment = Environment(plan["url"], os.environ["MOCKYARD_TOKEN"])
columns, changed = [], 0
with environment.open() as session:
    for stop in plan["stops"]:
        samples.clear()
        for index in range(changed, stop):
            timed("`call`, a write", session.call, "label_item", {"item_id": f"item_{index}", "label": f"New {index}"})
            for step in range(plan["reads"]):
                earlier = index * step // plan["reads"]
                item = timed("`call`, a read", session.call, "read_item", {"item_id": f"item_{earlier}"})
                check(item["label"], f"New {earlier}")
        changed = stop
        check(len(timed("`changes`", session.changes)["item"]), changed)
        check(len(timed("`state`", session.state)["item"]), plan["records"])
        check(len(timed("`journal`", session.journal)), changed * (plan["reads"] + 1))
        fork = timed("`fork`", session.fork)
        check(timed("The fork's first call", fork.call, "read_item", {"item_id": "item_0"})["label"], "New 0")
        timed("The fork's `reset`", fork.reset)
        timed("The fork's `close`", fork.close)
        timed("`open`", environment.open).close()
        columns.append({row: statistics.median(seconds) for row, seconds in samples.items()})
print(json.dumps(columns))
