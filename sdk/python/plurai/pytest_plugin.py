"""The fixtures `mockyard_session` and `mockyard_environment`. pytest loads them when the SDK is installed."""

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from . import _local_service
from ._sim_folder import Project, mock_url, variable
from ._watched import WatchedEnvironment
from .errors import ServiceError
from .session import Environment, Session

_ENVIRONMENT = pytest.StashKey[WatchedEnvironment]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mockyard")
    group.addoption("--mockyard-dir", metavar="DIR", help="the plurai_sim folder (default: the nearest one)")
    group.addoption("--mockyard-env", metavar="NAME", help="a saved environment (default: the active one)")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "mockyard(scenario=..., state=..., ...): how `mockyard_session` is opened")


@pytest.fixture(scope="session")
def mockyard_environment(pytestconfig: pytest.Config) -> Iterator[Environment]:
    """The project's mock: as deployed at MOCKYARD_URL, or else its files as they are now, on a temporary service."""
    with contextlib.ExitStack() as stack:
        try:
            project = _project(pytestconfig)
            if variable("MOCKYARD_URL"):
                environment = WatchedEnvironment(mock_url(project))
            else:
                environment = WatchedEnvironment(*stack.enter_context(_local_service.serving(project)))
        except ServiceError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        pytestconfig.stash[_ENVIRONMENT] = environment
        yield environment
        del pytestconfig.stash[_ENVIRONMENT]
        if failures := environment.take_failures():
            pytest.fail(_describe(failures), pytrace=False)


@pytest.fixture
def mockyard_session(request: pytest.FixtureRequest, mockyard_environment: Environment) -> Iterator[Session]:
    """A fresh session, opened with the keywords of `@pytest.mark.mockyard`. The nearest mark wins for each."""
    options: dict[str, Any] = {}
    for mark in request.node.iter_markers("mockyard"):
        if mark.args:
            pytest.fail("`@pytest.mark.mockyard` takes only keywords, such as `scenario=`", pytrace=False)
        options = {**mark.kwargs, **options}
    with mockyard_environment.open(**options) as session:
        yield session


# Outermost, so that `xfail` cannot excuse a broken mock.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[None]") -> Generator[None, Any, None]:
    report = (yield).get_result()
    environment = item.config.stash.get(_ENVIRONMENT, None)
    if environment is None or call.when == "setup" or not (failures := environment.take_failures()):
        return
    if report.failed:
        report.sections.append(("Mockyard", _describe(failures)))
    else:
        report.outcome, report.longrepr = "failed", _describe(failures)
        vars(report).pop("wasxfail", None)


def _project(config: pytest.Config) -> Project:
    here: Path = config.invocation_params.dir
    given = config.getoption("mockyard_dir")
    if given and not (here / given).is_dir():
        pytest.fail(f"--mockyard-dir is {given}, which is not a folder", pytrace=False)
    starts = [here / given] if given else [here, config.rootpath]
    return Project.find(*starts, env=config.getoption("mockyard_env"))


def _describe(failures: list[str]) -> str:
    return "\n".join(f"The mock is at fault, not the agent: {failure}" for failure in failures)
