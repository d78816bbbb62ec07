"""A throwaway service on loopback, with a copy of the project deployed to it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._sim_folder import CONFIG, FOLDER, Project, variable
from .errors import ServiceError

_START_SECONDS = 60
_STOP_SECONDS = 5
_HAS_ANSWER = re.compile(rb"""^["']?anonymize["']?\s*:""", re.MULTILINE)


@contextlib.contextmanager
def serving(project: Project) -> Iterator[tuple[str, str]]:
    """Yields the mock's URL and a workspace token. Nothing is written in the project."""
    binary = _binary()
    with tempfile.TemporaryDirectory(prefix="mockyard-") as name, _service(binary, Path(name)) as service:
        copy = _copy(project, Path(name) / FOLDER)
        yield _deploy(binary, copy, service), service["token"]


def _binary() -> str:
    name = variable("MOCKYARD_BIN") or "mockyard"
    if path := shutil.which(name):
        return os.path.abspath(path)
    hint = "put it on PATH, name it in MOCKYARD_BIN, or set MOCKYARD_URL and MOCKYARD_TOKEN to use a running service"
    raise ServiceError("not_configured", f"the `{name}` program was not found", hint)


def _variables(**ours: str) -> dict[str, str]:
    """Without the user's own settings, which may name a real database."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("MOCKYARD_")}
    return {**others, "MOCKYARD_PYTHON": variable("MOCKYARD_PYTHON") or sys.executable, **ours}


@contextlib.contextmanager
def _service(binary: str, folder: Path) -> Iterator[dict[str, str]]:
    command = [binary, "serve", "--json", "--listen", "127.0.0.1:0", "--data-dir", str(folder / "data")]
    log = folder / "service.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command, env=_variables(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        try:
            announcement = _first_document(process)
            if "url" not in announcement:
                cause = log.read_text(errors="replace").strip() or announcement
                raise ServiceError("unreachable", f"`mockyard serve` did not start: {cause}")
            yield announcement
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()


def _first_document(process: "subprocess.Popen[bytes]") -> Any:
    deadline = threading.Timer(_START_SECONDS, process.kill)
    deadline.start()
    try:
        text = b""
        for line in process.stdout or ():
            text += line
            with contextlib.suppress(ValueError):
                return json.loads(text)
        return {}
    finally:
        deadline.cancel()


def _copy(project: Project, destination: Path) -> Project:
    # Links are followed, so that a write to the copy cannot reach an original.
    shutil.copytree(project.path, destination, copy_function=shutil.copyfile, ignore_dangling_symlinks=True)
    copy = Project(destination, project.env)
    config = copy.folder / CONFIG
    text = config.read_bytes()
    if not _HAS_ANSWER.search(text):
        # A corpus is held back until this is answered, but here nothing leaves the machine.
        config.write_bytes(text + b"\nanonymize: false\n")
    return copy


def _deploy(binary: str, project: Project, service: dict[str, str]) -> str:
    done = subprocess.run(
        [binary, "deploy", "--new", "--json", "--dir", str(project.folder.relative_to(project.path.parent))],
        cwd=project.path.parent,
        env=_variables(MOCKYARD_URL=service["url"], MOCKYARD_TOKEN=service["token"]),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode != 0:
        raise ServiceError("deploy_failed", f"`mockyard deploy` failed:\n{done.stderr.strip() or done.stdout}")
    return str(json.loads(done.stdout)["url"])
