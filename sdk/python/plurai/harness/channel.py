"""The socket to the runner: lines of JSON, usable from any thread."""

import itertools
import json
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn

from plurai.errors import ServiceError

Message = dict[str, Any]
_MAX_BYTES = 64 * 2**20


class Channel:
    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(path)
        self._pid = os.getpid()
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[Message], None]] = {}
        self._requests: SimpleQueue[Message] = SimpleQueue()
        threading.Thread(target=self._read, name="plurai.harness", daemon=True).start()

    def next_request(self) -> Message:
        return self._requests.get()

    def send(self, message: Message) -> None:
        line = self._encode(message)
        with self._writing:
            self._write(line)

    def ask(self, message: Message, on_answer: Callable[[Message], None]) -> None:
        """`on_answer` is called on the reading thread."""
        number = next(self._ids)
        self._waiting[number] = on_answer
        self.send({**message, "id": number})

    def halt(self, last_message: Message) -> NoReturn:
        """Sends a message after which no thread can send another, and waits for the runner to end the process."""
        line = self._encode(last_message)
        self._writing.acquire()
        self._write(line)
        while True:
            with suppress(BaseException):  # Not even an agent's signal handler gets the thread back.
                threading.Event().wait()

    def _encode(self, message: Message) -> bytes:
        if os.getpid() != self._pid:
            raise ServiceError("forked", "a forked process cannot reach the runner", "Call tools from threads.")
        text = json.dumps(message, ensure_ascii=False, separators=(",", ":")) + "\n"
        try:
            line = text.encode()
        except UnicodeEncodeError:  # Lone surrogates become U+FFFD.
            line = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
        if len(line) > _MAX_BYTES:
            self.halt({"type": "problem", "kind": "attempt_failed", "message": f"a {message['type']} is over 64 MiB"})
        return line

    def _write(self, line: bytes) -> None:
        try:
            self._socket.sendall(line)
        except OSError:
            os._exit(0)

    def _read(self) -> None:
        try:
            with suppress(OSError):
                for line in self._socket.makefile("rb"):
                    message = json.loads(line)
                    if message["type"] == "answer":
                        self._waiting.pop(message["id"])(message)
                    else:
                        self._requests.put(message)
        finally:
            # Neither a busy agent nor its threads and exit handlers may keep the process alive.
            os._exit(0)
