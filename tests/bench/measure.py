"""Timing, and the checks that keep a wrong answer from being timed."""

import statistics
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class NotMeasured(Exception):
    """A server failed or answered wrongly, so its figure would mean nothing."""


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise NotMeasured(problem)


def require_equal(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise NotMeasured(f"{what} is {actual!r:.300}, not {expected!r:.300}")


def timed(action: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def typical(sample: Callable[[], float], at_most: int, budget_seconds: float = 2) -> float:
    """The median of three samples, and of more while the budget lasts."""
    deadline = time.monotonic() + budget_seconds
    samples = [sample() for _ in range(3)]
    while len(samples) < at_most and time.monotonic() < deadline:
        samples.append(sample())
    return statistics.median(samples)
