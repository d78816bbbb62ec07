"""One `mockyard serve` process, and requests to it."""

import http.client
import json
import os
import secrets
import shutil
import subprocess
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from .processes import HOST, PATIENCE, Process, wait_until

TOKEN = secrets.token_hex(24)


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any
    retry_after: str | None = field(default=None, compare=False)

    @property
    def code(self) -> str | None:
        return self.body.get("error", {}).get("code") if isinstance(self.body, dict) else None

    def ok(self) -> Any:
        assert self.status // 100 == 2, self
        assert self.code is None, self
        return self.body


class Replica(Process):
    def __init__(self, folder: Path, variables: dict[str, str]):
        super().__init__(folder)
        binary = os.environ.get("MOCKYARD_BIN") or pytest.fail("MOCKYARD_BIN is not set; tests/run sets it")
        self.binary = Path(binary).resolve()
        self.variables = {"HOME": str(folder), "MOCKYARD_BOOTSTRAP_TOKEN": TOKEN, **variables}

    def launch(self) -> None:
        self.spawn([self.binary, "serve", "--listen", f"{HOST}:{self.port}", "--data-dir", "data"], env=self.variables)

    def wait_until_ready(self) -> None:
        self.wait_until_up(self.is_ready)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def is_ready(self) -> bool:
        return self.send("GET", "/readyz").status == 200

    def refusal(self) -> str:
        """Starts the process, demands that it fails, and returns all that it printed."""
        self.launch()
        assert self.process.wait(PATIENCE) > 0, self.log
        assert "panicked" not in self.log
        return self.log

    def deploy(self) -> str:
        """Deploys the ledger, and returns its stable path."""
        folder = shutil.copytree(Path(__file__).with_name("ledger"), self.folder / "plurai_sim")
        env = {"HOME": str(self.folder), "MOCKYARD_URL": f"http://{HOST}:{self.port}", "MOCKYARD_TOKEN": TOKEN}
        command = [self.binary, "deploy", "--json", "--dir", folder]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        return f"/mock/{json.loads(done.stdout)['env_id']}"

    def send(self, method: str, path: str, body: Any = None, headers: dict | None = None, timeout=PATIENCE) -> Reply:
        """On a connection of its own, so that nothing is ever sent twice unasked."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"} | (headers or {})
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=timeout)) as connection:
            try:
                connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
                response = connection.getresponse()
                content = response.read().decode()
            except http.client.HTTPException as error:
                raise ConnectionError(error) from error
        is_json = "json" in response.headers.get("Content-Type", "")
        return Reply(response.status, json.loads(content) if is_json else content, response.headers["Retry-After"])

    def settled(self, *request: Any) -> Reply:
        """The first reply that is not a 503. Only for a request that is safe to repeat."""
        return wait_until(lambda: (reply := self.send(*request)).status != 503 and reply, f"an answer to {request}")

    def open(self, mock: str) -> str:
        return f"{mock}/sessions/{self.send('POST', f'{mock}/sessions', {}).ok()['id']}"

    def add(self, path: str, headers: dict | None = None) -> Reply:
        """Adds 1 to the ledger at a session's path or the stable one, retrying as the docs say."""
        key = {"Idempotency-Key": secrets.token_hex(8)}
        return self.settled("POST", f"{path}/tools/add", {"tag": "one", "amount": 1}, key | (headers or {}))
