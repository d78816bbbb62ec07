import pytest
from model_server import ModelServer
from projects import TRACE, write
from stand_in_runner import Harness


def _starter(root):
    started = []

    def start(simulate=None, tools=None, modules=None, **options):
        if simulate is not None:
            write(root, simulate, **(modules or {}))
        started.append(Harness(root, tools or {}, **options))
        return started[-1]

    yield start
    for harness in started:
        harness.close()
    assert not (root / TRACE).exists(), "a real tool ran"


@pytest.fixture
def start(tmp_path):
    """Starts a harness, and fails the test if any real tool has run."""
    yield from _starter(tmp_path)


@pytest.fixture(scope="module")
def start_shared(tmp_path_factory):
    yield from _starter(tmp_path_factory.mktemp("project"))


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
