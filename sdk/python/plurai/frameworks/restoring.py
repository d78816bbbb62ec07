"""Putting back an object that outlives the attempt which changes it."""

from collections.abc import Callable
from typing import TypeVar

from plurai import backend
from plurai.driving import attempt

Saved = TypeVar("Saved")


def after_attempt(owner: object, save: Callable[[], Saved], load: Callable[[Saved], object]) -> None:
    """Saves when the attempt first asks for `owner`, and loads that before the next attempt."""

    def remember() -> object:
        saved = save()
        attempt.at_end(lambda: load(saved))
        return owner  # Kept, so that its id stays its own.

    if backend.runner and backend.runner.address:
        attempt.keep((after_attempt, id(owner)), remember)
