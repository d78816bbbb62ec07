"""Child processes: running them, waiting for them to listen, and weighing them."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from .measure import NotMeasured, require

HOST = "127.0.0.1"
Command = Sequence[str | Path]


def environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    """Leaves out the user's own Mockyard and telemetry settings, which may name a real service."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("MOCKYARD_", "OTEL_"))}
    return kept | dict(extra or {})


def output(command: Command, env: Mapping[str, str] | None = None, limit: float = 900) -> str:
    done = subprocess.run(command, env=environment(env), capture_output=True, text=True, timeout=limit, check=False)
    require(done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout:.5000}{done.stderr:.5000}")
    return done.stdout


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def server(command: Command, port: int, env: Mapping[str, str] | None = None) -> Iterator[int]:
    """Yields the process's id once it listens on `port`, and stops it afterwards."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment(env), stdout=subprocess.DEVNULL, stderr=log)
        try:
            deadline = time.monotonic() + 120
            while not is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise NotMeasured(f"{command} did not start:\n{log.read()}")
                time.sleep(0.002)
            yield process.pid
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def resident_bytes(pid: int) -> int:
    """The resident memory of a process and all its descendants, such as handler workers."""
    own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return own + sum(resident_bytes(child) for child in _children(pid))


def _children(pid: int) -> Iterator[int]:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:  # It has just exited.
            continue
        if parent == pid:
            yield int(stat.parent.name)
