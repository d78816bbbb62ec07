"""The edits that a harness proposes, applied as the runner would."""

from pathlib import Path

import pytest
from stand_in_runner import tool

SIMULATE = '''"""The harness."""
from __future__ import annotations

from agent import agent


def invoke_agent(payload, config):
    return agent()
'''
TOOLS = "from production import production\ndef get_user(user_id): production()"
CONFIG = {"get_user": tool("user_id")}


def fixed(start, harness, config):
    """The harness once it loads, and the kinds of problem on the way."""
    kinds = []
    while harness.loaded["type"] == "problem" and len(kinds) < 6:
        kinds.append(harness.loaded["kind"])
        assert "fix" in harness.loaded, harness.loaded
        Path(harness.loaded["fix"]["path"]).write_bytes(harness.loaded["fix"]["text"].encode())
        harness = start(None, config)
    return harness, kinds


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_rounds_of_fixes_lead_to_a_harness_that_runs(start, tmp_path, newline):
    agent = """
        import os, absent_driver.pool
        from production import production
        URL = os.environ["DATABASE_URL"]
        if not os.getenv("PAY_KEY"):
            raise RuntimeError("PAY_KEY is not set")
        def get_user(user_id): production()
        def agent(): return get_user("u_1")["mocked"]
    """
    start(SIMULATE, CONFIG, {"agent": agent})
    path = tmp_path / "plurai_sim/simulate.py"
    path.write_bytes(SIMULATE.replace("\n", newline).encode())

    harness, kinds = fixed(start, start(None, CONFIG), CONFIG)

    assert kinds == ["import_failed"] * 3 + ["not_intercepted"]
    stubs = 'import plurai\nplurai.stub("absent_driver")\n'
    stubs += 'plurai.stub_env("DATABASE_URL", "stub")\nplurai.stub_env("PAY_KEY", "stub")\n'
    patch = "import agent as agent_module\nplurai.apply_mocks(agent_module)\n"
    expected = SIMULATE.replace("annotations\n", "annotations\n" + stubs).replace(
        "import agent\n", "import agent\n" + patch
    )
    assert path.read_bytes().decode() == expected.replace("\n", newline)
    harness.begin()
    assert harness.turn("hi")["replies"] == ["get_user"]


def test_a_tool_in_a_module_that_is_not_loaded_yet_is_found(start):
    agent = "def agent():\n from app.tools import get_user\n return get_user('u_1')['mocked']"
    harness, _ = fixed(start, start(SIMULATE, CONFIG, {"agent": agent, "app__tools": TOOLS, "test_app": TOOLS}), CONFIG)
    harness.begin()
    assert harness.turn("hi")["replies"] == ["get_user"]


@pytest.mark.parametrize(
    ("db", "line"),
    [
        ("import driver\npool = driver.connect()", 'plurai.stub_attribute("driver.connect")'),
        ("import socket, driver\npool = socket.create_connection(driver.ADDRESS)", 'plurai.stub("db")'),
    ],
    ids=["attribute", "module"],
)
def test_what_connects_at_import_is_stubbed(start, model, db, line):
    driver = f"import socket\nADDRESS = ('127.0.0.1', {model.port})\ndef connect(): socket.create_connection(ADDRESS)"
    first = start(SIMULATE, {}, {"agent": "from db import pool\ndef agent(): pass", "db": db, "driver": driver})
    assert f"127.0.0.1:{model.port}" in first.loaded["hint"]
    assert line in first.loaded["fix"]["text"]
    assert fixed(start, first, {})[1] == ["import_failed"]


@pytest.mark.parametrize(
    ("agent", "hint"),
    [
        ("import langchain_absent", "Install langchain_absent"),
        ("from absent import (\n other,\n get_user)", "Install absent"),
        ("import os\nos.environ['OPENAI_API_KEY']", "Set OPENAI_API_KEY"),
        ("import tools", "egress.allow_hosts"),
    ],
    ids=["framework", "missing tool module", "model key", "connecting tool module"],
)
def test_the_agent_itself_is_never_stubbed(start, model, agent, hint):
    tools = f"{TOOLS}\nimport socket\nsocket.create_connection(('127.0.0.1', {model.port}))"
    problem = start(SIMULATE, CONFIG, {"agent": agent, "tools": tools}).loaded
    assert (problem["kind"], problem.get("fix")) == ("import_failed", None)
    assert hint in problem["hint"]


def test_any_other_failure_says_where(start):
    problem = start(SIMULATE, {}, {"agent": "\ndef broken(:"}).loaded
    assert "SyntaxError" in problem["message"]
    assert "agent.py:2" in problem["message"]
