"""A copy of a sample project, with its org, driven through the command line."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from .org import CLIENT_SECRET, Org, said

SUPPORT = Path(__file__).parent
TIMEOUT = 120
HELLO = {"id": "hello", "turns": ["Hello"], "expect": {"says": ["welcome"]}}


class Project:
    def __init__(self, root: Path, service, org: Org):
        self.root, self.org, self.binary = root, org, service.binary
        self.source = root / "force-app/main/default"
        self.sim = root / "plurai_sim"
        self.sandbox = self.sim / "sandbox"
        self.env = {"HOME": str(root.parent), "MOCKYARD_URL": service.url, "MOCKYARD_TOKEN": service.token}
        self.env |= org.settings()

    def start(self, *arguments: str, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) -> subprocess.Popen:
        streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": stderr}
        return subprocess.Popen([self.binary, *arguments], cwd=self.root, env=self.env, text=True, **streams)

    def cli(self, *arguments: str, code: int = 0) -> tuple[dict, str]:
        """Returns the JSON, and all that was printed."""
        with self.start(*arguments, "--json") as process:
            try:
                out, err = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
        assert process.returncode == code, out + err
        for secret in (CLIENT_SECRET, *self.org.tokens):
            assert secret not in out + err
        return json.loads(out), out + err

    def config(self) -> dict:
        return yaml.safe_load((self.sim / "plurai.config.yaml").read_text())

    @contextmanager
    def configure(self) -> Iterator[dict]:
        config = self.config()
        yield config
        (self.sim / "plurai.config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def set_mode(self, tool: str, mode: str) -> None:
        with self.configure() as config:
            config["tools"][tool]["mode"] = mode

    def redirect(self, activate: bool = True) -> None:
        self.cli("agentforce", "sandbox")
        self.org.deploy(self.sandbox, activate)

    def plan(self, *scenarios: dict) -> None:
        (self.sim / "scenarios.yaml").write_text(yaml.safe_dump(list(scenarios)))

    def run(self, *scenarios: dict, code: int = 0, options: tuple[str, ...] = ()) -> dict:
        self.plan(*scenarios)
        report, _ = self.cli("run", *options, code=code)
        assert self.org.conversations
        assert all(conversation.was_deleted for conversation in self.org.conversations.values())
        return report

    def transcript(self, scenario: str) -> list[dict]:
        return self.cli("report", "--attempt", scenario)[0]["transcript"]

    def refusal(self, code: int = 3) -> str:
        self.plan(HELLO)
        _, printed = self.cli("run", code=code)
        assert self.org.conversations == {}
        return printed


@contextmanager
def sample(name: str, agent_type: str, tmp_path: Path, service) -> Iterator[Project]:
    org = Org(name.title(), agent_type)
    try:
        org.deploy(shutil.copytree(SUPPORT / name, tmp_path / name))
        org.script["Hello"] = [said("You are welcome here.")]
        yield Project(tmp_path / name, service, org)
    finally:
        org.close()
