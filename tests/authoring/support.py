"""The command line, and the packages of package-lock.json, kept under target/ until the lock file changes."""

import fcntl
import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "authoring"


@functools.cache
def node_modules() -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    wanted, installed = HERE / "package-lock.json", FOLDER / "installed.json"
    with FOLDER.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
            for name in ("package.json", "package-lock.json"):
                shutil.copy(HERE / name, FOLDER)
            subprocess.run(["npm", "ci", "--ignore-scripts", "--loglevel=error"], cwd=FOLDER, check=True)
            shutil.copy(wanted, installed)
    return FOLDER / "node_modules"


def mockyard(project: Path, command: str, *arguments: str | Path, exits: int = 0, **env: str) -> dict:
    """Runs with no backend and no model's key, and returns the command's JSON."""
    done = subprocess.run(
        [Path(os.environ["MOCKYARD_BIN"]).resolve(), command, "--json", *arguments],
        cwd=project,
        env={"HOME": str(project), "PATH": os.environ["PATH"], **env},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == exits, done.stdout[-4000:] + done.stderr[-4000:]
    return json.loads(done.stdout)
