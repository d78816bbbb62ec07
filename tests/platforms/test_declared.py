"""Runs agents that the config declares as an HTTP endpoint or a command."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
import yaml
from newcomer.guide import OWN_TESTS, Guide

TIMEOUT = 120
KEY = "agent-key-5150"
WORLD = {
    "tools": {
        "close_ticket": {
            "descriptor": {"args": {"ticket_id": "str"}},
            "behavior": {"update": "ticket", "where": {"status": "open"}, "set": {"status": "closed"}},
        }
    },
    "world_state": {
        "entity_types": {
            "ticket": {
                "fields": {name: {"type": "str", "required": True} for name in ("id", "status")},
                "records": [{"id": "t_1", "status": "open"}],
            }
        }
    },
}
HELLO = {"id": "hello", "turns": ["Hello"], "expect": {"says": ["welcome"]}}
CLOSE = {
    "id": "close",
    "turns": ["Close t_1"],
    "expect": {"actions": [{"tool": "close_ticket", "args": {"ticket_id": "t_1"}}], "says": ["closed"]},
}
# The command passes each turn to the test's server, so that one test serves both kinds of agent.
RELAY = """
import json, os, sys, urllib.request

seen = {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ), "arguments": sys.argv[2:]}
request = urllib.request.Request(sys.argv[1], sys.stdin.buffer.read(), {"Process": json.dumps(seen)})
print("this goes to the log", file=sys.stderr)
try:
    sys.stdout.buffer.write(urllib.request.urlopen(request).read())
except urllib.error.HTTPError as error:
    sys.exit(error.read().decode())
"""

# A body, a status and a body, or None to close the connection.
Answer = Callable[[dict], object]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        agent = self.server.agent
        turn = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        agent.turns.append(turn)
        agent.requests.append((self.path, self.headers))
        answer = agent.answer(turn)
        if answer is None:
            return
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Connection", "close")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


class Agent:
    def __init__(self, root: Path, binary: Path, framework: str):
        self.root, self.binary = root, binary
        self.answer: Answer = lambda _: "You are welcome."
        self.turns: list[dict] = []
        self.requests: list = []
        self.closing = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.agent = self
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{self.server.server_port}"
        self.env = {"HOME": str(root), "PATH": os.environ["PATH"], "AGENT_URL": url, "AGENT_KEY": KEY}
        declared = {
            "http": yaml.safe_load(Guide("docs/other-agents.md").block("framework: http"))["agent"],
            "command": {"command": [sys.executable, "relay.py", url, "two words", "$HOME"]},
        }
        self.config = WORLD | {"agent": {"framework": framework, **declared[framework]}}
        (root / "relay.py").write_text(RELAY)
        (root / "plurai_sim").mkdir()

    def cli(self, *arguments: str, code: int = 0) -> dict:
        done = subprocess.run(
            [self.binary, *arguments, "--json"],
            cwd=self.root / "plurai_sim",
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        self.printed = done.stdout + done.stderr
        assert done.returncode == code, self.printed
        assert KEY not in self.printed
        return json.loads(done.stdout)

    def run(self, scenario: dict, *options: str, code: int = 0) -> dict:
        (self.root / "plurai_sim/plurai.config.yaml").write_text(yaml.safe_dump(self.config))
        (self.root / "plurai_sim/scenarios.yaml").write_text(yaml.safe_dump([scenario]))
        return self.cli("run", *options, code=code)

    def transcript(self, scenario: str) -> list[dict]:
        return self.cli("report", "--attempt", scenario)["transcript"]

    def process(self) -> dict:
        return json.loads(self.requests[-1][1]["Process"])

    def hang(self, _: dict) -> None:
        self.closing.wait()


@pytest.fixture(params=["http", "command"])
def agent(request, tmp_path) -> Iterator[Agent]:
    agent = Agent(tmp_path.resolve(), Path(os.environ["MOCKYARD_BIN"]).resolve(), request.param)
    yield agent
    agent.closing.set()
    agent.server.shutdown()
    agent.server.server_close()


only_http = pytest.mark.parametrize("agent", ["http"], indirect=True)
only_command = pytest.mark.parametrize("agent", ["command"], indirect=True)


def on_session(turn: dict, method: str, path: str, body: dict | None = None) -> httpx2.Response:
    headers = {"Authorization": f"Bearer {turn['session']['token']}"}
    return httpx2.request(method, turn["session"]["url"] + path, json=body, headers=headers, trust_env=False)


def close_ticket(turn: dict) -> str:
    reply = on_session(turn, "POST", "/tools/close_ticket", {"ticket_id": "t_1"}).json()
    return f"It is {reply['result']['status']}." if "result" in reply else "I could not."


def stopped(report: dict) -> bool:
    """A run of two trials did not go on to the second."""
    return len(report.get("attempts", [])) < 2


def test_each_attempt_works_in_its_own_session(agent):
    agent.answer = close_ticket

    assert agent.run(CLOSE, "--trials", "4")["tally"] == {"pass": 4, "fail": 0, "error": 0}
    assert len({turn["session"]["url"] for turn in agent.turns}) == 4
    assert len({turn["thread_id"] for turn in agent.turns}) == 4


def test_an_agent_that_only_claims_the_work_fails(agent):
    agent.answer = lambda _: "It is closed."

    assert agent.run(CLOSE, code=1)["tally"]["fail"] == 1


def test_the_token_cannot_read_the_world(agent):
    agent.answer = lambda turn: str(on_session(turn, "GET", "/state").status_code) + " was the status"

    assert agent.run(HELLO | {"expect": {"says": ["403"]}})["tally"]["pass"] == 1


def test_a_turn_has_the_context_and_the_earlier_turns(agent):
    agent.answer = lambda turn: {"replies": ["You are welcome.", f"You said {turn['message']}"]}
    agent.run(HELLO | {"turns": ["Grüß dich", "Bye"], "context": {"user_id": "u_1"}})

    first, second = agent.turns
    assert (first["message"], first["context"], first["history"]) == ("Grüß dich", {"user_id": "u_1"}, [])
    assert "input" not in first
    assert (second["thread_id"], second["session"]) == (first["thread_id"], first["session"])
    assert second["history"] == [
        {"role": "user", "content": "Grüß dich"},
        {"role": "assistant", "content": "You are welcome."},
        {"role": "assistant", "content": "You said Grüß dich"},
    ]


def test_the_agent_can_open_and_take_files(agent):
    agent.config["agent.io"] = {"input": ["text", "file"], "may_open": True}
    (agent.root / "plurai_sim/note.txt").write_text("hi")
    agent.run(HELLO | {"agent_opens": True, "turns": [{"message": "See this", "files": ["note.txt"]}]})

    opening, second = agent.turns
    assert "message" not in opening
    assert second["history"] == [{"role": "assistant", "content": "You are welcome."}]
    assert "base64,aGk=" in json.dumps(second["parts"])


@pytest.mark.parametrize(
    ("body", "replies"),
    [
        ("You are welcome.\n", ["You are welcome."]),
        ({"reply": "You are welcome.", "trace_id": "7"}, ["You are welcome."]),
        ({"replies": ["Hello.", "You are welcome."]}, ["Hello.", "You are welcome."]),
        ("{welcome, and no JSON", ["{welcome, and no JSON"]),
        ('["welcome"]', ['["welcome"]']),
    ],
)
def test_a_reply_is_text_or_an_object(agent, body, replies):
    agent.answer = lambda _: body
    agent.run(HELLO)

    assert agent.transcript("hello")[0]["replies"] == replies


def test_a_reply_of_the_wrong_form_is_not_measured(agent):
    agent.answer = lambda _: {"replies": 7}

    assert agent.run(HELLO, code=3)["tally"]["error"] == 1


def test_an_interrupt_is_answered_by_a_choice(agent):
    question = {"question": "Close it?", "choices": ["approve", "reject"]}
    agent.answer = lambda turn: (
        close_ticket(turn) if turn.get("interrupt_choice") == "approve" else {"interrupt": question}
    )
    agent.run(CLOSE | {"turns": ["Close t_1", {"choice": "approve"}]})

    assert agent.transcript("close")[0]["interrupt"] == question


def test_render_actions_and_usage_reach_the_report(agent):
    agent.config["render_actions"] = ["show_ticket"]
    agent.answer = lambda _: {
        "reply": "Here.",
        "render_actions": [{"name": "show_ticket", "args": {"id": "t_1"}}],
        "usage": [{"model": "small", "input_tokens": 11, "output_tokens": 3}],
    }
    report = agent.run(HELLO | {"expect": {"checks": [{"rendered": {"action": "show_ticket", "args": {"id": "t_1"}}}]}})

    assert [(used["model"], used["input_tokens"], used["output_tokens"]) for used in report["usage"]] == [
        ("small", 11, 3)
    ]


@pytest.mark.parametrize("body", [{"output": {"label": "urgent"}}, {"label": "urgent"}])
def test_a_pipeline_gives_an_output(agent, body):
    agent.config["shape"] = "pipeline"
    agent.answer = lambda _: body
    agent.run({"id": "triage", "input": {"subject": "Fire"}, "expect": {"checks": [{"output": {"label": "urgent"}}]}})

    assert [turn["input"] for turn in agent.turns] == [{"subject": "Fire"}]


def test_an_exception_fails_the_attempt(agent):
    agent.answer = lambda _: (500, "KeyError: plan")
    report = agent.run(HELLO, "--trials", "2", code=1)

    assert report["tally"]["fail"] == len(agent.turns) == 2
    assert "KeyError: plan" in json.dumps(report["attempts"][0])


def test_a_slow_agent_fails(agent):
    agent.answer = agent.hang

    assert agent.run(HELLO, "--timeout", "3", code=1)["tally"]["fail"] == 1


def test_a_handlers_bug_is_not_measured_even_if_the_agent_carries_on(agent):
    (agent.root / "plurai_sim/mocks.star").write_text("def close_ticket(world, ticket_id):\n    return {}['x']\n")
    agent.answer = close_ticket

    assert agent.run(HELLO, code=3)["tally"]["error"] == 1


def test_a_store_that_the_agent_owns_is_refused(agent):
    agent.config["world_state"] = WORLD["world_state"] | {"owner": "agent"}
    agent.run(HELLO, code=2)

    assert "owner" in agent.printed
    assert agent.turns == []


def test_it_must_say_where_the_agent_is(agent):
    missing = "url" if "url" in agent.config["agent"] else "command"
    del agent.config["agent"][missing]
    agent.run(HELLO, code=2)

    assert missing in agent.printed


@only_http
def test_variables_fill_the_url_and_headers(agent):
    agent.run(HELLO)

    [(path, headers)] = agent.requests
    assert (path, headers["Authorization"], headers["Content-Type"]) == ("/chat", f"Bearer {KEY}", "application/json")
    assert not [path for path in agent.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@only_http
@pytest.mark.parametrize("name", ["AGENT_URL", "AGENT_KEY"])
def test_an_unset_variable_is_named(agent, name):
    del agent.env[name]
    agent.run(HELLO, code=2)

    assert name in agent.printed
    assert agent.turns == []


@only_http
@pytest.mark.parametrize("answer", [(307, ""), (400, "no"), (429, "later"), (502, "bad gateway"), (503, ""), None])
def test_other_failures_are_not_measured_and_not_retried(agent, answer):
    agent.config["agent"]["url"] += "?key=${AGENT_KEY}"
    agent.answer = lambda _: answer

    assert agent.run(HELLO, "--trials", "2", code=3)["tally"]["error"] == 2
    assert len(agent.turns) == 2


@only_http
@pytest.mark.parametrize("status", [401, 403, 404, 405])
def test_a_refusal_stops_the_run(agent, status):
    agent.config["agent"]["url"] += "?key=${AGENT_KEY}"
    agent.answer = lambda _: (status, "")

    assert stopped(agent.run(HELLO, "--trials", "2", "--jobs", "1", code=3))
    assert str(status) in agent.printed
    assert len(agent.turns) == 1


@only_http
def test_an_endpoint_that_is_down_stops_the_run(agent):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        agent.env["AGENT_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"

        assert stopped(agent.run(HELLO, "--trials", "2", "--jobs", "1", code=3))


@only_command
def test_the_guides_script_calls_its_tool(agent):
    with Guide("docs/other-agents.md", OWN_TESTS | {"framework: http": "each endpoint here has it"}) as guide:
        agent.config |= yaml.safe_load(guide.block("framework: command"))
        (agent.root / "agent.sh").write_text(guide.block("#!/bin/sh"))
    (agent.root / "agent.sh").chmod(0o755)

    assert agent.run(CLOSE)["tally"]["pass"] == 1
    assert agent.transcript("close")[0]["replies"] == ["I have closed it."]


@only_command
def test_a_command_gets_the_session_and_not_the_workspaces_token(agent, embedded):
    agent.env |= {"MOCKYARD_URL": embedded.url, "MOCKYARD_TOKEN": embedded.token}
    agent.run(HELLO)

    [turn], process = agent.turns, agent.process()
    assert process["cwd"] == str(agent.root)
    assert process["arguments"] == ["two words", "$HOME"]
    assert process["env"]["AGENT_KEY"] == KEY
    assert process["env"]["MOCKYARD_SESSION_URL"] == turn["session"]["url"]
    assert process["env"]["MOCKYARD_SESSION_TOKEN"] == turn["session"]["token"]
    assert process["env"]["MOCKYARD_THREAD_ID"] == turn["thread_id"]
    assert embedded.token not in json.dumps([turn, process])


@only_command
def test_a_relative_program_is_found_from_the_root_and_need_not_read_its_input(agent):
    (agent.root / "agent.sh").write_text("#!/bin/sh\nyes | head -c 200000 >&2\necho You are welcome.\n")
    (agent.root / "agent.sh").chmod(0o755)
    agent.config["agent"]["command"] = ["./agent.sh"]

    assert agent.run(HELLO | {"turns": ["Hello " * 30000]})["tally"]["pass"] == 1


@only_command
def test_verbose_shows_what_a_command_writes_to_stderr(agent):
    agent.run(HELLO, "--verbose")

    assert "this goes to the log" in agent.printed


@only_command
def test_a_missing_program_stops_the_run(agent):
    agent.config["agent"]["command"] = ["./no-such-agent"]

    assert stopped(agent.run(HELLO, "--trials", "2", "--jobs", "1", code=3))
    assert "no-such-agent" in agent.printed


@only_command
def test_a_command_that_times_out_is_ended_with_its_children(agent):
    declared = agent.config["agent"]
    declared["command"] = ["sh", "-c", '"$@"; echo done', "sh", *declared["command"]]
    agent.answer = agent.hang
    agent.run(HELLO, "--timeout", "3", code=1)

    def is_running() -> bool:
        with suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"/proc/{agent.process()['pid']}/cmdline").read_bytes() != b""
        return False

    deadline = time.monotonic() + 5
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running()
