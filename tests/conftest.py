"""A real `mockyard serve` process, on each of its backends."""

import json
import os
import secrets
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

TIMEOUT = 60


def setting(name: str) -> str:
    return os.environ.get(name) or pytest.fail(f"{name} is not set; tests/run sets it", pytrace=False)


class Service:
    def __init__(self, home: Path, backend: dict[str, str]):
        self.binary = Path(setting("MOCKYARD_BIN")).resolve()
        self.home = home
        self.backend = backend
        self.token = secrets.token_hex(24)
        self.http = httpx2.Client(headers={"Authorization": f"Bearer {self.token}"}, timeout=TIMEOUT, trust_env=False)
        self._start("127.0.0.1:0")

    def _start(self, address: str) -> None:
        self.process = subprocess.Popen(
            [self.binary, "serve", "--listen", address, "--data-dir", self.home / "data", "--json"],
            env={"HOME": str(self.home), "MOCKYARD_BOOTSTRAP_TOKEN": self.token, **self.backend},
            stdout=subprocess.PIPE,
        )
        has_spoken, _, _ = select.select([self.process.stdout], [], [], TIMEOUT)
        line = self.process.stdout.readline() if has_spoken else b""
        if b'"url"' not in line:
            self._kill()
            pytest.fail(f"the service did not start: {line!r}")
        self.url = json.loads(line)["url"]

    def _kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def restart(self) -> None:
        """Kills the process, giving it no chance to save anything, and starts another at the same address."""
        self._kill()
        self._start(urlsplit(self.url).netloc)

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        self._kill()

    def deploy(self, folder: Path) -> str:
        """Returns the stable URL, without its final slash. It leaves a manifest in the folder."""
        done = subprocess.run(
            [self.binary, "deploy", "--json", "--dir", folder],
            env={"HOME": str(self.home), "MOCKYARD_URL": self.url, "MOCKYARD_TOKEN": self.token},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)["url"].rstrip("/")

    def get(self, url: str) -> dict:
        return self.http.get(url).raise_for_status().json()

    def create_session(self, environment: str) -> dict:
        return self.http.post(f"{environment}/sessions", json={}).raise_for_status().json()


@contextmanager
def empty_database() -> Iterator[str]:
    server, name = setting("MOCKYARD_TEST_DATABASE_URL"), f"test_{secrets.token_hex(8)}"
    subprocess.run(["psql", "-Xq", "-c", f"CREATE DATABASE {name}", server], check=True)
    try:
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        subprocess.run(["psql", "-Xq", "-c", f"DROP DATABASE {name} WITH (FORCE)", server], check=True)


@pytest.fixture(scope="session")
def embedded(tmp_path_factory) -> Iterator[Service]:
    with Service(tmp_path_factory.mktemp("embedded"), {}) as service:
        yield service


@pytest.fixture(scope="session")
def postgres_redis(tmp_path_factory) -> Iterator[Service]:
    with empty_database() as database:
        backend = {"MOCKYARD_DATABASE_URL": database, "MOCKYARD_REDIS_URL": setting("MOCKYARD_TEST_REDIS_URL")}
        with Service(tmp_path_factory.mktemp("postgres_redis"), backend) as service:
            yield service


@pytest.fixture(scope="session", params=["embedded", "postgres_redis"])
def service(request) -> Service:
    return request.getfixturevalue(request.param)
