"""The n8n of package-lock.json, kept under target/ until the lock file changes."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[2] / os.environ.get("CARGO_TARGET_DIR", "target")
FOLDER = TARGET / "n8n"


def n8n_command() -> list[Path]:
    TARGET.mkdir(exist_ok=True)
    wanted, installed = HERE / "package-lock.json", FOLDER / "installed.json"
    with FOLDER.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
            _install()
            shutil.copy(wanted, installed)
    return [_node(), FOLDER / "node_modules/n8n/bin/n8n"]


def _node() -> Path:
    return Path(subprocess.check_output(["node", "--print", "process.execPath"], text=True).strip())


def _install() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in ("package.json", "package-lock.json"):
        shutil.copy(HERE / name, FOLDER)
    # The packages' own install scripts download binaries and report usage. Only SQLite needs building.
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--loglevel=error"], cwd=FOLDER, check=True)
    prefix = _node().parents[1]
    # conda-forge keeps libuv's headers apart from Node's. Optimizing would only make the build slower.
    env = os.environ | {"CPATH": str(prefix / "include"), "CFLAGS": "-O0 -w", "CXXFLAGS": "-O0 -w"}
    build = ["node-gyp", "rebuild", "--silent", f"--nodedir={prefix}"]
    subprocess.run(["npm", "explore", "sqlite3", "--", *build], cwd=FOLDER, env=env, check=True)
