"""Helm, Compose, and servers on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import pytest
import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CHART = ROOT / "helm/mockyard"
TIMEOUT = 60

Manifest = dict[str, Any]


def tool(name: str) -> str:
    folder = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "tools-kube/bin"
    found = shutil.which(name, path=folder) or shutil.which(name)
    return found or pytest.fail(f"{name} is neither in {folder} nor on PATH; tests/run installs it", pytrace=False)


def helm(*arguments: str | Path, values: str, changes: Manifest | None = None) -> subprocess.CompletedProcess[str]:
    """`values` names a file in this folder. No cluster of the user's is in reach."""
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            [tool("helm"), *arguments, "--values", HERE / f"{values}.yaml", "--values", "-"],
            input=json.dumps(changes or {}),
            env={"HOME": home},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )


def render(values: str, changes: Manifest | None = None, release: str = "mockyard") -> list[Manifest]:
    done = helm("template", release, CHART, values=values, changes=changes)
    assert done.returncode == 0, done.stderr
    return [manifest for manifest in yaml.safe_load_all(done.stdout) if manifest]


def the(kind: str, manifests: list[Manifest]) -> Manifest:
    (found,) = (manifest for manifest in manifests if manifest["kind"] == kind)
    return found


def pod_of(manifests: list[Manifest]) -> Any:
    return the("Deployment", manifests)["spec"]["template"]


def compose_config(variables: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    files = ["--file", str(ROOT / "docker/compose.yaml"), "--env-file", os.devnull]
    return subprocess.run(
        [tool("docker-compose"), *files, "config", "--format", "json"],
        env=variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], object], seconds: float = TIMEOUT) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"not so after {seconds} s"
        time.sleep(0.05)


def answers(http: httpx2.Client, url: str) -> bool:
    try:
        return http.get(url).status_code == 200
    except httpx2.TransportError:
        return False


@contextmanager
def running(
    command: Sequence[str | Path], folder: Path, ready: Callable[[], bool], env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    log = folder / f"{Path(command[0]).name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=env or {}, stdout=output, stderr=output)
    try:
        try:
            wait_until(lambda: process.poll() is not None or ready())
            assert process.poll() is None
        except AssertionError:
            pytest.fail(f"{command[0]} did not start:\n{log.read_text()[-3000:]}", pytrace=False)
        yield process
    finally:
        process.kill()
        process.wait()


def make_certificates(folder: Path) -> None:
    """Writes ca.crt, and tls.crt and tls.key, which it signed, for 127.0.0.1."""
    new = "openssl req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    leaf = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for name, more in ("ca", ""), ("tls", leaf):
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
