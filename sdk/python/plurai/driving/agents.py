"""Running a framework's agent object, and building one for each attempt."""

import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

from plurai import backend, frameworks
from plurai.driving import attempt, metering
from plurai.driving.turn import Json, Turn
from plurai.problem import HarnessError

Built = TypeVar("Built")


async def run_agent(agent: object, payload: Json, config: Json, **options: Any) -> dict[str, Any]:
    """Gives a framework's agent this turn, in the attempt's conversation, and returns a reply for the runner."""
    driver = frameworks.driver_for(agent)
    if driver is None:
        message = f"run_agent knows no framework whose agent is a {type(agent).__name__}"
        hint = "For a function, use `plurai.run_function`. For one that builds the agent, pass `plurai.once(function)`."
        raise HarnessError("invalid_harness", message, hint)
    with metering.metered() as usage:
        reply = await driver.run_turn(agent, Turn(payload, config), **options)
    return {**reply, "usage": reply.get("usage") or usage}


def once(factory: Callable[..., Built], /, **fixed: Any) -> Built:
    """What a function or class returned when this attempt first called it. For an `async def`, await it.

    It gets `fixed`, and the scenario's context by its other parameters' names.
    """

    def build() -> Any:
        arguments = {**attempt.fill(factory, backend.get_simulation_context()), **fixed}
        takes_saver = "checkpointer" in inspect.signature(factory).parameters and "langgraph" in sys.modules
        if takes_saver and "checkpointer" not in arguments:
            arguments["checkpointer"] = import_module("langgraph.checkpoint.memory").InMemorySaver()
        built = factory(**arguments)
        if inspect.iscoroutine(built):  # Only a task can be awaited again in the next turn.
            return import_module("asyncio").ensure_future(built)
        return built

    # A lambda in `invoke_agent` is a new function in each turn, with the same code.
    is_lambda = getattr(factory, "__name__", None) == "<lambda>"
    return cast(Built, attempt.keep((once, factory.__code__ if is_lambda else factory), build))
