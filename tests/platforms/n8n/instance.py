"""A real n8n on loopback, with a fresh home folder and none of this machine's settings."""

import os
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from n8n.install import n8n_command

Json = dict[str, Any]

START_SECONDS = 600

_OFFLINE = {
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_DISABLED_MODULES": "mcp-registry,community-packages,instance-ai,agents,insights,otel",
    "N8N_DISABLE_UI": "true",
    "N8N_DYNAMIC_BANNERS_ENABLED": "false",
    "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",
    "N8N_PERSONALIZATION_ENABLED": "false",
    "N8N_TEMPLATES_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED": "false",
}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Instance:
    def __init__(self, home: Path) -> None:
        port, broker_port = free_ports(2)
        self.url = f"http://127.0.0.1:{port}"
        self.log = home / "n8n.log"
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)
        node, n8n = n8n_command()
        env = {
            "HOME": str(home),
            "PATH": f"{node.parent}:{os.defpath}",
            "N8N_LISTEN_ADDRESS": "127.0.0.1",
            "N8N_PORT": str(port),
            "N8N_RUNNERS_BROKER_PORT": str(broker_port),
            "N8N_SECURE_COOKIE": "false",
            **_OFFLINE,
        }
        command: list[Path | str] = [node, n8n, "start"]
        with self.log.open("w") as log:
            # In a group of its own, with the task runner that it starts.
            self._process = subprocess.Popen(
                command, cwd=home, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def __enter__(self) -> "Instance":
        try:
            self._wait_until_ready()
            self.key = self.http.headers["X-N8N-API-KEY"] = self._first_key()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                if self.http.get("/healthz/readiness").is_success:
                    return
            time.sleep(0.25)
        raise RuntimeError(f"n8n did not start:\n{self.log.read_text()}")

    def _first_key(self) -> str:
        """Does what a new owner does in the editor."""
        owner = {"email": "owner@example.com", "firstName": "Test", "lastName": "Owner"}
        self._send("POST", "/rest/owner/setup", {**owner, "password": f"A1{secrets.token_hex(12)}"})
        scopes = self._send("GET", "/rest/api-keys/scopes")["data"]
        key = self._send("POST", "/rest/api-keys", {"label": "tests", "scopes": scopes, "expiresAt": None})
        self.http.cookies.clear()
        return key["data"]["rawApiKey"]

    def _send(self, method: str, path: str, body: Json | None = None) -> Any:
        response = self.http.request(method, path, json=body)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def api(self, method: str, path: str, body: Json | None = None) -> Any:
        return self._send(method, f"/api/v1{path}", body)

    def workflows(self) -> dict[str, Json]:
        return {workflow["id"]: workflow for workflow in self.api("GET", "/workflows?limit=250")["data"]}

    @contextmanager
    def published(self, body: Json) -> Iterator[str]:
        """Yields the workflow's id."""
        workflow = self.api("POST", "/workflows", body)["id"]
        try:
            self.api("POST", f"/workflows/{workflow}/activate")
            yield workflow
        finally:
            self.remove(workflow)

    def remove(self, workflow: str) -> None:
        self.api("POST", f"/workflows/{workflow}/deactivate")
        _once_not(409, lambda: self.http.delete(f"/api/v1/workflows/{workflow}"))

    def chat(self, trigger: Json, text: str, metadata: Json) -> str:
        """Says something to a published workflow, as its chat widget does."""
        body = {"action": "sendMessage", "sessionId": secrets.token_hex(8), "chatInput": text, "metadata": metadata}
        return _once_not(404, lambda: self.http.post(f"/webhook/{trigger['webhookId']}/chat", json=body))["output"]


def _once_not(status: int, send: Callable[[], httpx2.Response]) -> Any:
    """Publishing and unpublishing take effect a moment after they are answered."""
    deadline = time.monotonic() + 30
    while (response := send()).status_code == status and time.monotonic() < deadline:
        time.sleep(0.05)
    return response.raise_for_status().json()
