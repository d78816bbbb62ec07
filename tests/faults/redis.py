"""A Redis or Valkey server of the test's own, and enough of a client to run it."""

import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from .certificates import Authority
from .processes import HOST, Process

DURABLE = {"appendonly": "yes", "appendfsync": "always"}


class Refused(OSError):
    """An error reply."""


class Redis(Process):
    def __init__(
        self,
        folder: Path,
        config: dict | None = None,
        password: str = "",
        tls: Authority | None = None,
        program: str | Path = "redis-server",
    ):
        super().__init__(folder)
        self.password, self.tls, self.program = password, tls, program
        self.config = {"bind": HOST, "port": self.port, "save": ""} | (config or {})
        if password:
            self.config |= {"requirepass": password, "masterauth": password}
        if tls:
            self.config |= {"port": 0, "tls-port": self.port, "tls-cluster": "yes", "tls-replication": "yes"}
            self.config |= {"tls-ca-cert-file": tls.ca, "tls-cert-file": tls.cert, "tls-key-file": tls.key}

    def start(self) -> None:
        (self.folder / "redis.conf").write_text("".join(f'{name} "{value}"\n' for name, value in self.config.items()))
        self.spawn([self.program, "./redis.conf"])
        self.wait_until_up(lambda: self.info()["loading"] == "0")

    def url(self, user: str = "", password: str | None = None) -> str:
        password = self.password if password is None else password
        credentials = f"{user}:{quote(password, safe='')}@" if password else ""
        return f"{'rediss' if self.tls else 'redis'}://{credentials}{HOST}:{self.port}"

    def send(self, *words: object, just_before: Callable[[], None] = lambda: None):
        """`just_before` runs when all of the command but its last byte has been sent."""
        with ExitStack() as stack:
            connection = stack.enter_context(socket.create_connection((HOST, self.port), timeout=10))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                context = self.tls.client_context()
                connection = stack.enter_context(context.wrap_socket(connection, server_hostname=HOST))
            replies = stack.enter_context(connection.makefile("rb"))
            if self.password:
                connection.sendall(_encode(("AUTH", self.password)))
                _read(replies)
            command = _encode(words)
            connection.sendall(command[:-1])
            just_before()
            connection.sendall(command[-1:])
            return _read(replies)

    def info(self, *command: str) -> dict[str, str]:
        lines = self.send(*command or ["INFO"]).splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)


def _encode(words: tuple) -> bytes:
    encoded = [str(word).encode() for word in words]
    return b"*%d\r\n" % len(encoded) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in encoded)


def _read(replies: BinaryIO):
    line = replies.readline().decode()
    kind, rest = line[:1], line[1:-2]
    match kind:
        case "+":
            return rest
        case ":":
            return int(rest)
        case "$":
            return None if rest == "-1" else replies.read(int(rest) + 2)[:-2].decode()
        case "*":
            return [_read(replies) for _ in range(int(rest))]
    raise Refused(line or "the connection was closed")
