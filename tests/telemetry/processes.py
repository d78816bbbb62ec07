"""The real binary, a program and a scripted model. None gets this machine's settings or keys."""

import json
import os
import select
import socket
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import httpx2
import pytest
from receiver import Loopback

TIMEOUT = 60
TOOL_ROUTE = "/mock/{env_id}/sessions/{session}/tools/{tool}"
TOOL_SPAN = f"POST {TOOL_ROUTE}"
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
SAMPLED, UNSAMPLED = f"00-{TRACE}-{PARENT}-01", f"00-{TRACE}-{PARENT}-00"


def binary():
    return Path(os.environ.get("MOCKYARD_BIN") or pytest.fail("MOCKYARD_BIN is not set; tests/run sets it")).resolve()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _finish(command, project, env):
    clean = {"PATH": os.defpath, "HOME": str(project), "MOCKYARD_PYTHON": sys.executable}
    return subprocess.run(
        command,
        cwd=project,
        env={**clean, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )


def mockyard(project, *arguments, env, code=0):
    done = _finish([binary(), *arguments, "--json"], project, env)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def python(project, source, env):
    done = _finish([sys.executable, "-c", dedent(source)], project, env)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Server:
    """`mockyard serve`, with its standard error in a file."""

    def __init__(self, home, arguments, env):
        self.token = env["MOCKYARD_BOOTSTRAP_TOKEN"]
        self.log = home / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [binary(), "serve", "--listen", "127.0.0.1:0", "--data-dir", home / "data", "--json", *arguments],
                env={"HOME": str(home), **env},
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.http = httpx2.Client(headers={"Authorization": f"Bearer {self.token}"}, timeout=TIMEOUT, trust_env=False)

    def open(self, project):
        """Waits for it to listen, deploys the project, and opens a session."""
        has_spoken, _, _ = select.select([self.process.stdout], [], [], TIMEOUT)
        line = self.process.stdout.readline() if has_spoken else b""
        assert b'"url"' in line, self.log.read_text()
        self.url = json.loads(line)["url"]
        self.env = {"MOCKYARD_URL": self.url, "MOCKYARD_TOKEN": self.token}
        self.mock = mockyard(project, "deploy", env=self.env)["url"].rstrip("/")
        opened = self.http.post(f"{self.mock}/sessions", json={}).raise_for_status().json()
        self.session, self.session_token = opened["url"], opened["token"]

    def call(self, tool, text="a", **headers):
        return self.http.post(f"{self.session}/tools/{tool}", json={"text": text}, headers=headers)

    def mcp(self, tool, text="a", **headers):
        params = {"name": tool, "arguments": {"text": text}}
        return self.http.post(
            f"{self.session}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25", **headers},
        )

    def stop(self):
        """Sends SIGTERM, and returns the seconds until it had exited."""
        start = time.monotonic()
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0, self.log.read_text()
        return time.monotonic() - start

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def close(self):
        self.http.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Models(Loopback):
    """A user who asks for one thing, and a judge who passes it, behind OpenAI's Chat Completions API."""

    def __init__(self):
        super().__init__()
        verdict = json.dumps({"reason": "canary-reason", "turn": 1, "verdict": "pass"})
        self._script = {
            "user-model": [("keep canary-simulated", 11, 3), ("###STOP###", 21, 1)],
            "judge-model": [(verdict, 31, 5)],
        }
        self.env = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "canary-key"}

    def answer(self, path, headers, body):
        model = json.loads(body)["model"]
        text, read, written = self._script[model].pop(0)
        completion = {
            "model": model,
            "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }
        return "application/json", json.dumps(completion).encode()
