import secrets
import select
import shutil
import socket
from pathlib import Path

import pytest
from processes import Models, Server
from receiver import Receiver


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(Path(__file__).with_name("project"), tmp_path / "project")


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


@pytest.fixture
def models():
    with Models() as started:
        yield started


@pytest.fixture(params=["dead", "hung"])
def broken_receiver(request):
    """The variables for a port that refuses connections, or that takes them and never answers."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if request.param == "hung":
            port.listen()
        yield {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port.getsockname()[1]}"}
        assert request.param == "dead" or select.select([port], [], [], 0)[0], "nothing was sent to it"


@pytest.fixture(params=["embedded", "postgres_redis"])
def backend(request):
    """The variables for each backend."""
    if request.param == "embedded":
        return {}
    first = request.getfixturevalue(request.param)
    return {**first.backend, "MOCKYARD_BOOTSTRAP_TOKEN": first.token}


@pytest.fixture
def serve(tmp_path, project, receiver):
    """Starts the test's service, which exports to `receiver` unless the variables say otherwise."""
    started = []

    def start(*arguments, **env):
        defaults = {"MOCKYARD_BOOTSTRAP_TOKEN": secrets.token_hex(24), **receiver.env}
        started.append(server := Server(tmp_path, arguments, {**defaults, **env}))
        server.open(project)
        return server

    yield start
    for server in started:
        server.close()
