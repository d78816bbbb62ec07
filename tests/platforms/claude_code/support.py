"""Installs the CLI, and runs it with a fresh home and none of this machine's settings."""

import fcntl
import json
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from rig import Model, Project, Request, Run, by_turn, call
from rig.model import Reply, Script
from rig.project import MARKER
from rig.venvs import ROOT, TARGET
from rig.wire import Json

__all__ = ["MARKER", "ROOT", "Model", "Project", "Run", "call", "chat", "claude", "copy_of", "program", "scripted"]

HERE = Path(__file__).parent
_NOTES = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


@cache
def program() -> Path:
    """Kept under target/ until the lock file changes."""
    folder = TARGET / "claude-code"
    folder.mkdir(parents=True, exist_ok=True)
    installed, wanted = folder / "installed.json", (HERE / "package-lock.json").read_text()
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != wanted:
            for name in ("package.json", "package-lock.json"):
                shutil.copy(HERE / name, folder)
            subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
            installed.write_text(wanted)
    # The install script would only link this, the one package that fits the machine.
    (native,) = folder.glob("node_modules/@anthropic-ai/claude-code-*/claude")
    return native


def copy_of(source: Path, home: Path, model: Model) -> Project:
    project = Project(source, home, Path(sys.executable), model)
    (home / "tmp").mkdir()
    project.env |= {"MOCKYARD_CLAUDE": str(program()), "DISABLE_TELEMETRY": "1", "TMPDIR": str(home / "tmp")}
    return project


def claude(project: Project, *arguments: str | Path, stdin: str = "") -> str:
    """Runs the CLI as its user would, outside Mockyard."""
    done = subprocess.run(
        [program(), *arguments],
        cwd=project.root,
        env=project.env,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def chat(project: Project, message: str, *options: str | Path) -> list[Json]:
    """The events of one turn."""
    lines = claude(project, "-p", "--output-format", "stream-json", "--verbose", *options, stdin=message)
    return [json.loads(line) for line in lines.splitlines()]


def scripted(replies: dict[str, list[Reply]]) -> Script:
    """As `by_turn`, blind to the notes that the CLI adds, such as its list of skills."""
    answer = by_turn(replies)

    def script(request: Request) -> Reply:
        cleaned = ((role, _NOTES.sub("", text).strip()) for role, text in request.messages)
        request.messages = [(role, text) for role, text in cleaned if text or role != "user"]
        return answer(request)

    return script
