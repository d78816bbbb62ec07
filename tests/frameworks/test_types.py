"""Each adapter passes `mypy --strict` against the framework that it adapts."""

import subprocess

import pytest
from rig.venvs import SDK, python_for

NAMES = ["adk", "claude", "crewai", "langchain", "langgraph", "llamaindex", "openai_agents", "plain", "strands"]


@pytest.mark.parametrize("framework", NAMES)
def test_the_adapter_is_typed(framework):
    python = python_for(framework)
    package = "plurai.driving" if framework == "plain" else f"plurai.frameworks.{framework}"
    options = ["--follow-imports=silent", f"--cache-dir={python.parents[1]}/mypy", "--package", package]

    done = subprocess.run([python, "-m", "mypy", *options], cwd=SDK, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
