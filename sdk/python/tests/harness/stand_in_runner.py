"""The runner's side of docs/protocol.md, driving a real harness process."""

import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

SDK = Path(__file__).parents[2]
PYTHON_HARNESS = (os.environ.get("HARNESS_TEST_PYTHON", sys.executable), "-m", "plurai.harness")


def tool(*arguments, mode="mock", **settings):
    properties = {name: {} for name in arguments}
    return {"mode": mode, "input_schema": {"type": "object", "properties": properties}, **settings}


def echo(name, args):
    return {"result": {"mocked": name, **args}}


class Harness:
    """`answer(tool, args)` gives the keys of an `answer`, or None to leave the call waiting."""

    def __init__(self, root, tools, *, answer=echo, env=None, command=PYTHON_HARNESS, **load):
        self.root, self.answer = root, answer
        self.received = []
        self._threads = itertools.count(1)
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"{folder}/s")
            listener.listen()
            listener.settimeout(60)
            # Nothing else of this machine's environment, such as a model's key, gets in.
            variables = {"MOCKYARD_HARNESS_SOCKET": f"{folder}/s", "PYTHONPATH": str(SDK), **(env or {})}
            self.process = subprocess.Popen(command, cwd=root, env=variables)
            self.socket, _ = listener.accept()
        self.socket.settimeout(30)
        self._lines = self.socket.makefile("rb")
        defaults = {"protocol": 1, "harness": str(root / "plurai_sim/simulate.py"), "import_paths": [str(root)]}
        self.loaded = self.request("load", **{**defaults, "shape": "dialog", "tools": tools, **load})

    def begin(self, context=None, state=None):
        assert self.loaded == {"type": "ready"}, self.loaded
        session = {"url": "http://127.0.0.1/mock/e/sessions/s", "token": "session-token"}
        thread_id = f"thread-{next(self._threads)}"
        return self.request("begin", thread_id=thread_id, context=context or {}, session=session, slot=3, state=state)

    def turn(self, message=None, **payload):
        return self.request("turn", payload=payload if message is None else {"message": message, **payload})

    def evaluate(self, expression):
        """For a harness whose `invoke_agent` evaluates the message."""
        reply = self.turn(expression)
        assert reply["type"] == "reply", reply
        return reply["output"]

    def request(self, kind, **keys):
        self.send({"type": kind, **keys})
        while (message := self.receive())["type"] in ("call", "observed", "notice"):
            self.received.append(message)
            if message["type"] != "notice":
                answer = (
                    self.answer(message["tool"], message["args"]) if message["type"] == "call" else {"result": None}
                )
                if answer is not None:
                    self.send({"type": "answer", "id": message["id"], **answer})
        return message

    def send(self, message):
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self._lines.readline().decode(), parse_constant=refuse)

    def take(self, kind):
        taken = [message for message in self.received if message["type"] == kind]
        self.received = [message for message in self.received if message["type"] != kind]
        return taken

    def take_calls(self):
        return [(message["tool"], message["args"]) for message in self.take("call")]

    def take_notices(self):
        return [(message["kind"], message["subject"]) for message in self.take("notice")]

    def close(self):
        """The process must end by itself, whatever it is doing."""
        self._lines.close()
        self.socket.close()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
