"""A virtual environment for each framework, kept under target/ until its requirements change."""

import fcntl
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

FRAMEWORKS = Path(__file__).resolve().parents[1]
ROOT = FRAMEWORKS.parents[1]
SDK = ROOT / "sdk/python"
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


@cache
def python_for(framework: str) -> Path:
    venv, requirements = TARGET / f"venv-framework-{framework}", FRAMEWORKS / framework / "requirements.txt"
    python, installed = venv / "bin/python", venv / "requirements.txt"
    TARGET.mkdir(exist_ok=True)
    with venv.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != requirements.read_text():
            _uv("venv", "--clear", "--python", sys.executable, venv)
            # Compiled now, or else the first test would spend its time limit on that.
            _uv("pip", "install", "--compile-bytecode", "--python", python, "-r", requirements, "-e", SDK)
            installed.write_text(requirements.read_text())
    return python


def _uv(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)
