"""The n8n of package-lock.json and a Node that can run it, kept under target/ until the lock file changes."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[2] / os.environ.get("CARGO_TARGET_DIR", "target")
NODE = TARGET / "tools-node24"
FOLDER = TARGET / "n8n"


def n8n_command() -> list[Path]:
    TARGET.mkdir(exist_ok=True)
    wanted, installed = HERE / "package-lock.json", FOLDER / "installed.json"
    with FOLDER.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (NODE / "bin/node").exists():
            channel = ["--override-channels", "--channel", "conda-forge"]
            subprocess.run(
                ["micromamba", "create", "--yes", "--quiet", "--prefix", NODE, *channel, "nodejs=24.16"], check=True
            )
        if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
            _install()
            shutil.copy(wanted, installed)
    return [NODE / "bin/node", FOLDER / "node_modules/n8n/bin/n8n"]


def _install() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in ("package.json", "package-lock.json"):
        shutil.copy(HERE / name, FOLDER)
    env = {**os.environ, "PATH": f"{NODE / 'bin'}:{os.environ['PATH']}"}
    # The packages' own install scripts download binaries and report usage. Only SQLite needs building.
    subprocess.run([NODE / "bin/npm", "ci", "--ignore-scripts", "--loglevel=error"], cwd=FOLDER, env=env, check=True)
    gyp = NODE / "lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js"
    # conda-forge keeps libuv's headers apart from Node's. Optimizing would only make the build slower.
    env |= {"CPATH": str(NODE / "include"), "CFLAGS": "-O0 -w", "CXXFLAGS": "-O0 -w"}
    subprocess.run(
        [NODE / "bin/node", gyp, "rebuild", "--silent", f"--nodedir={NODE}"],
        cwd=FOLDER / "node_modules/sqlite3",
        env=env,
        check=True,
    )
