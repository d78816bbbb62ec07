"""τ-bench's worlds answer their reference actions in the same way once scrubbed."""

import http.client
import json
import os
import re
import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
from support import scrub

ROOT = Path(__file__).resolve().parents[3]
TAU = ROOT.parent / "shared/tau"

pytestmark = pytest.mark.skipif(not TAU.is_dir(), reason="../shared/tau is absent")


class Service:
    def __init__(self, binary: Path, home: Path, url: str, token: str) -> None:
        self._binary, self._token = binary, token
        self._env = {"HOME": str(home), "MOCKYARD_URL": url, "MOCKYARD_TOKEN": token}
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)

    def command(self, name: str, folder: Path) -> Any:
        arguments = [str(self._binary), name, "--json", "--dir", str(folder)]
        done = subprocess.run(arguments, env=self._env, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def post(self, url: str, body: object) -> Any:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        self.connection.request("POST", urlsplit(url).path, json.dumps(body).encode(), headers)
        response = self.connection.getresponse()
        reply = json.load(response)
        assert response.status in (200, 201), reply
        return reply


@pytest.fixture
def service(tmp_path: Path) -> Iterator[Service]:
    binary = Path(os.environ.get("MOCKYARD_BIN") or pytest.fail("MOCKYARD_BIN is not set; tests/run sets it")).resolve()
    token = secrets.token_hex(24)
    arguments = [str(binary), "serve", "--listen", "127.0.0.1:0", "--data-dir", str(tmp_path / "data"), "--json"]
    env = {"HOME": str(tmp_path), "MOCKYARD_BOOTSTRAP_TOKEN": token}
    with subprocess.Popen(arguments, env=env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            running = Service(binary, tmp_path, json.loads(process.stdout.readline())["url"], token)
            yield running
            running.connection.close()
        finally:
            process.kill()


def outcomes(service: Service, folder: Path, files: dict[str, str]) -> list[object]:
    """Each reference action's error, or None."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    service.command("check", folder)
    mock = service.command("deploy", folder)["url"].rstrip("/")
    errors = []
    for scenario in map(json.loads, files["scenarios.jsonl"].splitlines()):
        session = service.post(f"{mock}/sessions", {"scenario": scenario["id"]})["url"]
        for action in scenario["expect"]["actions"]:
            errors.append(service.post(f"{session}/tools/{action['tool']}", action["args"]).get("error"))
    return errors


@pytest.mark.parametrize("world", ["retail", "airline"])
def test_reference_actions_end_as_they_did(service: Service, tmp_path: Path, world: str) -> None:
    source = TAU / world / "plurai_sim"
    raw = {path.relative_to(source).as_posix(): path.read_text("utf-8") for path in source.rglob("*") if path.is_file()}
    raw["mocks.star"] = (ROOT / f"tests/tau/{world}.star").read_text("utf-8")
    scrubbed = scrub(raw)

    users = json.loads(raw["records/users.json"]).values()
    names = {name for user in users for name in user["name"].values()}
    everything = "\n".join(scrubbed.values())
    spellings = names | {name.lower() for name in names}
    # The colour is not the surname.
    assert spellings & set(re.findall("[A-Za-z]+", everything)) <= {"brown"}
    assert not re.search(r"[_.]brown|brown[_.\d]", everything)
    assert scrubbed["mocks.star"] == raw["mocks.star"]

    expected = outcomes(service, tmp_path / "raw/plurai_sim", raw)
    assert expected.count(None) > 100
    assert outcomes(service, tmp_path / "scrubbed/plurai_sim", scrubbed) == expected
    print(f"{world}: {len(expected)} actions, {expected.count(None)} without an error")
