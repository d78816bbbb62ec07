"""Runs the binary on one input after another, and tells a crash from a refusal."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

ROUNDS = int(os.environ.get("MOCKYARD_FUZZ_ROUNDS", "4"))
SEED = os.environ.get("MOCKYARD_FUZZ_SEED", "0")
HANG_SECONDS = 20
REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLES = Path(__file__).resolve().with_name("samples")
PANIC = re.compile(r"panicked at [^\n]*\n?[^\n]{0,200}|has overflowed its stack")


@dataclass
class Outcome:
    code: int | None
    """None if it hung."""
    output: str

    @property
    def crash(self) -> str | None:
        if panic := PANIC.search(self.output):
            return panic[0]
        if self.code is None:
            return "it hung"
        return None if self.code in (0, 1, 2, 3) else f"it exited with {self.code}"

    def fault(self, culprit: str) -> str | None:
        """A crash, or a refusal that does not name the file at fault."""
        is_vague = self.code != 0 and culprit not in self.output
        return self.crash or (f"its error does not name {culprit}: {self.output:.300}" if is_vague else None)


def execute(command: Sequence[str], folder: Path, seconds: float = HANG_SECONDS, **variables: str) -> Outcome:
    """The environment names no service and no model."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env={"HOME": str(folder), **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Outcome(None, "")
    return Outcome(process.returncode, output.decode(errors="replace"))


def mockyard(command: str, folder: Path, **variables: str) -> Outcome:
    return execute([os.path.abspath(os.environ["MOCKYARD_BIN"]), *command.split()], folder, HANG_SECONDS, **variables)


def generator(name: str, number: int) -> Random:
    """An input depends only on the seed, its test and its number."""
    return Random(f"{SEED} {name} {number}")


def copy_sample(sample: Path, folder: Path) -> Path:
    return shutil.copytree(sample, folder, ignore=shutil.ignore_patterns(".plurai", "__pycache__", "node_modules"))


def fuzz(
    name: str, sample: Path, scratch: Path, damage: Callable[[Random, Path], str], culprit: str = "", **variables: str
) -> None:
    """`damage` changes a copy of the sample, and returns the command to run there. A refusal must name `culprit`."""
    crashes = []
    for number in range(ROUNDS):
        kept = copy_sample(sample, scratch / f"input-{number}")
        command = damage(generator(name, number), kept)
        folder = copy_sample(kept, scratch / "work")
        crash = mockyard(command, folder, **variables).fault(culprit)
        shutil.rmtree(folder)
        if crash:
            crashes.append(f"`mockyard {command}` in {kept}: {crash}")
        else:
            shutil.rmtree(kept)
    assert not crashes, "\n".join([f"With MOCKYARD_FUZZ_SEED={SEED}:", *crashes])
