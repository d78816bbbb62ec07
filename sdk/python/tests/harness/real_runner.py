"""The real `mockyard run`, whose binary MOCKYARD_BIN names."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from stand_in_runner import SDK


def binary():
    return Path(os.environ.get("MOCKYARD_BIN") or pytest.fail("MOCKYARD_BIN is not set; tests/run sets it")).resolve()


def run(root, *arguments, env=None):
    """Returns the exit code and the report. None of this machine's settings or keys is passed on."""
    clean = {"PATH": os.defpath, "HOME": str(root), "MOCKYARD_PYTHON": sys.executable, "PYTHONPATH": str(SDK)}
    done = subprocess.run(
        [binary(), "run", "--json", "--jobs", "1", *arguments],
        cwd=root,
        env={**clean, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def verdicts(report):
    return {attempt["scenario"]: attempt["verdict"] for attempt in report["attempts"]}
