"""A copy of an agent, under the real `mockyard scan` and `mockyard run`."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from rig.model import Model
from rig.venvs import SDK
from rig.wire import Json

#: A real tool writes this file in the working directory, and then raises.
MARKER = "real-code-ran"

_OFFLINE = {
    "ANONYMIZED_TELEMETRY": "false",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


class Project:
    def __init__(self, source: Path, home: Path, python: Path, model: Model) -> None:
        self.root = Path(shutil.copytree(source, home / source.name, ignore=shutil.ignore_patterns("__pycache__")))
        self.sim = self.root / "plurai_sim"
        self.model = model
        # None of this machine's settings or keys.
        own = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(home), "MOCKYARD_PYTHON": str(python)}
        # The SDK under test, and not the copy that the binary was built with.
        self.env = {**own, "PYTHONPATH": str(SDK), **_OFFLINE, **model.env}

    def mockyard(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [Path(os.environ["MOCKYARD_BIN"]).resolve(), *arguments],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def scan(self) -> "Project":
        done = self.mockyard("scan")
        assert done.returncode == 0, done.stdout + done.stderr
        return self

    @property
    def config(self) -> Any:
        return yaml.safe_load((self.sim / "plurai.config.yaml").read_text())

    def configure(self, additions: str | Json) -> "Project":
        """Merges in what a user adds, as YAML or a mapping: records, behaviors and modes. A null removes its key."""
        wanted = yaml.safe_load(additions) if isinstance(additions, str) else additions
        return self.write("plurai.config.yaml", yaml.safe_dump(_merged(self.config, wanted), sort_keys=False))

    def write(self, name: str, text: str) -> "Project":
        """A file in plurai_sim/."""
        self.sim.mkdir(exist_ok=True)
        (self.sim / name).write_text(text)
        return self

    def run(self, scenarios: str | list[Json], trials: int = 2) -> "Run":
        """On one job, so that each attempt meets what the last one left in the process."""
        self.write("scenarios.yaml", scenarios if isinstance(scenarios, str) else yaml.safe_dump(scenarios))
        done = self.mockyard("run", "--json", "--verbose", "--jobs", "1", "--trials", str(trials))
        print(done.stdout, done.stderr)  # pytest shows it if the test fails.
        assert not (self.root / MARKER).exists(), "a real tool ran"
        return Run(self, done.returncode, json.loads(done.stdout))


@dataclass
class Run:
    project: Project
    code: int
    report: Json

    @property
    def verdicts(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for attempt in self.report.get("attempts", ()):
            found.setdefault(attempt["scenario"], []).append(attempt["verdict"])
        return found

    def assert_passed(self) -> "Run":
        verdicts = {verdict for trials in self.verdicts.values() for verdict in trials}
        assert (self.code, verdicts) == (0, {"pass"}), self.report
        return self

    def attempt(self, scenario: str, trial: int = -1) -> Any:
        """Its `attempt`, `transcript` and `journal`. By default the last trial, which a leak would show in."""
        number = range(len(self.verdicts[scenario]))[trial]
        return json.loads(self.project.mockyard("report", "--json", "--attempt", f"{scenario}:{number}").stdout)

    def calls(self, scenario: str, trial: int = -1) -> list[tuple[str, Json]]:
        return [(entry["tool"], entry["args"]) for entry in self.attempt(scenario, trial)["journal"]]

    def replies(self, scenario: str, trial: int = -1) -> list[list[str]]:
        return [turn.get("replies", []) for turn in self.attempt(scenario, trial)["transcript"]]

    @property
    def tokens(self) -> tuple[int, int]:
        """The input and output tokens of the whole run."""
        usage = self.report["usage"]
        return sum(entry["input_tokens"] for entry in usage), sum(entry["output_tokens"] for entry in usage)


def _merged(base: Any, additions: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(additions, dict):
        return additions
    merged = {**base, **{key: _merged(base.get(key), value) for key, value in additions.items()}}
    return {key: value for key, value in merged.items() if additions.get(key, ...) is not None}
