"""Tools that leave no place for a mock's result, such as those that the model's provider runs."""

from plurai import backend
from plurai.mocking import ledger
from plurai.problem import HarnessError


def refuse_if_mock(name: str, tool: object) -> None:
    """Stops the run, or else the tool would run for real against what the config says."""
    if ledger.is_controlled(name) and ledger.spec_of(name, backend.require(f"the tool {name}")).is_mock:
        message = f"{name} is a {type(tool).__name__}, which cannot be mocked"
        backend.stop(HarnessError("not_intercepted", message, "Give it `mode: real`, if it is safe to run."))
