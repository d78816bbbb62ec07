"""Child processes that can be killed, frozen and started again."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE = 30
_given_ports: set[int] = set()


def free_port() -> int:
    """Below the ephemeral range, or an outgoing connection could take it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        if port not in _given_ports:
            with suppress(OSError), socket.create_server((HOST, port)):
                _given_ports.add(port)
                return port


def wait_until(condition: Callable[[], object], what: str, seconds: float = PATIENCE):
    """Returns the condition's first true value. A server that cannot be reached yet counts as false."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if last := condition():
                return last
        except OSError as error:
            last = error
        time.sleep(0.02)
    raise AssertionError(f"waited {seconds} s for {what}; last saw {last!r}")


class Process:
    def __init__(self, folder: Path):
        folder.mkdir(exist_ok=True)
        self.folder, self.port, self.process = folder, free_port(), None

    def spawn(self, command: list, **options) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **options)

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def wait_until_up(self, condition: Callable[[], object]) -> None:
        wait_until(lambda: not self.is_running or condition(), f"{self.folder} to start")
        assert self.is_running, f"{self.folder} did not start:\n{self.log[-3000:]}"

    def children(self) -> list[int]:
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    found.append(int(stat.parent.name))
        return found

    def signal_children(self, number: int) -> int:
        children = self.children()
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, number)
        return len(children)

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        self.signal_children(signal.SIGSTOP)

    def thaw(self) -> None:
        self.signal_children(signal.SIGCONT)
        self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        if self.is_running:
            self.process.kill()
            self.process.wait()
