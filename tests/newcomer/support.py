"""A newcomer's machine: a home, a `PATH`, and none of the caller's settings or keys."""

import os
import select
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIG = "plurai_sim/plurai.config.yaml"
TIMEOUT = 120


def binary() -> Path:
    return Path(os.environ["MOCKYARD_BIN"]).resolve()


@dataclass(frozen=True)
class Terminal:
    folder: Path
    env: dict[str, str] = field(repr=False)

    @classmethod
    def open(cls, home: Path, *, with_mockyard: bool = True) -> "Terminal":
        """Starts in an empty `project` folder. Of the caller's `PATH`, it has only Node's folder."""
        programs, project = home / ".local/bin", home / "project"
        programs.mkdir(parents=True)
        project.mkdir()
        if with_mockyard:
            (programs / "mockyard").symlink_to(binary())
        (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        path = f"{programs}:{node}:/usr/bin:/bin"
        return cls(project, {"HOME": str(home), "PATH": path, "MOCKYARD_LISTEN": "127.0.0.1:0"})

    @classmethod
    def at(cls, folder: Path, env: dict[str, str]) -> "Terminal":
        """In another suite's project, with that suite's variables."""
        programs = Path(env["HOME"]) / ".local/bin"
        programs.mkdir(parents=True)
        (programs / "mockyard").symlink_to(binary())
        return cls(folder, env | {"PATH": f"{programs}:{env.get('PATH', os.defpath)}"})

    def typing(self, text: str) -> "Terminal":
        """Its `$EDITOR` saves this text."""
        typed = Path(self.env["HOME"]) / "typed"
        typed.write_text(text)
        return self.export(EDITOR=f"cp {typed}")

    def export(self, **variables: str) -> "Terminal":
        return replace(self, env=self.env | variables)

    def cd(self, folder: str) -> "Terminal":
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        return replace(self, folder=(self.folder / folder).resolve())

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def copy(self, source: Path) -> None:
        shutil.copytree(source, self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))

    def run(self, script: str, *, exits: int = 0) -> str:
        """Stops at the first command that fails. Returns the standard output."""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert done.returncode == exits, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    @contextmanager
    def serving(self, command: str = "mockyard serve") -> Iterator["Terminal"]:
        """Starts a service on an empty store, and gives a terminal into which its `export` lines were pasted."""
        arguments = ["bash", "-c", f"exec {command}"]
        with subprocess.Popen(arguments, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, bufsize=0) as process:
            assert process.stdout
            try:
                exported: dict[str, str] = {}
                while len(exported) < 2:
                    assert select.select([process.stdout], [], [], TIMEOUT)[0], "the service is silent"
                    line = process.stdout.readline().decode()
                    assert line, "the service ended"
                    if line.strip().startswith("export "):
                        name, value = line.split()[1].split("=", 1)
                        exported[name] = value
                yield self.export(**exported)
            finally:
                process.kill()
