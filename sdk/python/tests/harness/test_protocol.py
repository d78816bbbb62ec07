"""The life of a harness process."""

import pytest
from projects import evaluating
from stand_in_runner import tool

DECLARED = evaluating("import asyncio, os, sys, time\nping = plurai.tool('ping')\n")


@pytest.fixture
def harness(start):
    harness = start(DECLARED, {"ping": tool("n")})
    assert harness.begin({"user_id": "u_1"}) == {"type": "ready"}
    return harness


def test_the_agent_gets_its_context_thread_and_session(harness):
    assert harness.evaluate("config") == {"configurable": {"user_id": "u_1", "thread_id": "thread-1"}}
    assert harness.evaluate("plurai.get_simulation_context()") == {"user_id": "u_1"}
    assert harness.evaluate("plurai.get_session().token") == "session-token"
    harness.begin()
    assert harness.evaluate("config") == {"configurable": {"thread_id": "thread-2"}}


def test_noise_on_standard_output_changes_nothing(harness):
    noise = """(print('{"type": "problem"}', '\\ud800'), os.write(1, b'\\xff\\n'), sys.stdout.close(), 'quiet')[-1]"""
    assert harness.evaluate(noise) == "quiet"


@pytest.mark.parametrize(
    ("code", "message"), [("1 / 0", "ZeroDivisionError: division by zero"), ("sys.exit(4)", "SystemExit: 4")]
)
def test_whatever_the_agent_raises_is_reported_and_the_process_goes_on(harness, code, message):
    raised = harness.turn(code)
    assert (raised["type"], raised["message"]) == ("raised", message)
    assert "simulate.py" in raised["traceback"]
    assert "server.py" not in raised["traceback"]
    assert harness.evaluate("1") == 1


def test_async_turns_share_one_loop(start):
    harness = start("""
        import asyncio
        loops = set()
        async def invoke_agent(payload, config):
            loops.add(asyncio.get_running_loop())
            return str(len(loops))
    """)
    harness.begin()
    assert [harness.turn("hi")["replies"] for _ in range(2)] == [["1"], ["1"]]


@pytest.mark.parametrize(
    "fan_out",
    ["list(ThreadPoolExecutor(8).map(lookup, range(8)))", "asyncio.run(_gathered())"],
)
def test_calls_are_in_flight_together_and_answered_in_any_order(start, fan_out):
    set_up = """
        import asyncio
        from concurrent.futures import ThreadPoolExecutor
        lookup = plurai.tool("lookup")
        @plurai.mock_wrap
        async def alookup(n): ...
        async def _gathered(): return await asyncio.gather(*map(alookup, range(8)))
    """
    harness = start(evaluating(set_up), {"lookup": tool("n"), "alookup": tool("n")})
    harness.begin()
    harness.send({"type": "turn", "payload": {"message": fan_out}})
    for call in reversed([harness.receive() for _ in range(8)]):
        harness.send({"type": "answer", "id": call["id"], "result": call["args"]["n"] * 2})
    assert harness.receive()["output"] == [n * 2 for n in range(8)]


def test_the_process_exits_when_the_socket_closes_in_a_turn(harness):
    harness.send({"type": "turn", "payload": {"message": "(ping(n=1), time.sleep(600))"}})
    harness.send({"type": "answer", "id": harness.receive()["id"], "result": None})
    harness.close()
    assert harness.process.returncode == 0


def test_a_service_failure_is_never_a_tool_result(harness):
    harness.answer = lambda *_: {"failure": "the handler has a bug"}
    assert "the handler has a bug" in harness.turn("ping(n=1)")["message"]


def test_the_trail_holds_this_turns_dispatches(harness):
    harness.evaluate("ping(n=1)")
    trail = harness.evaluate("(ping(n=2).clear(), plurai.tool_trail())[1]")
    assert trail == [{"tool": "ping", "args": {"n": 2}, "result": {"mocked": "ping", "n": 2}}]


STORE = """
    stores = {}
    async def reset(slot, state): stores[slot] = {"user": state["user"]}
    def read_state(slot): return stores[slot]
    def invoke_agent(payload, config):
        stores[3]["user"]["u_1"]["plan"] = "pro"
        return "done"
"""


def test_an_agents_own_store_is_reset_and_read(start):
    harness = start(STORE, needs_reset=True)
    harness.begin(state={"user": {"u_1": {"plan": "free"}}})
    harness.turn("upgrade")
    assert harness.request("end") == {"type": "ended", "state": {"user": {"u_1": {"plan": "pro"}}}}


def test_a_reset_that_throws_fails_the_attempt(start):
    problem = start(STORE, needs_reset=True).begin(state={})
    assert problem["kind"] == "attempt_failed"
    assert "reset failed: KeyError: 'user'" in problem["message"]


@pytest.mark.parametrize(
    ("simulate", "load", "complaint"),
    [
        ("", {}, "no invoke_agent"),
        (evaluating(), {"needs_reset": True}, "no reset"),
        ("", {"protocol": 2}, "protocol 2"),
    ],
    ids=["invoke_agent", "reset", "protocol"],
)
def test_an_invalid_harness_says_what_it_lacks(start, simulate, load, complaint):
    problem = start(simulate, **load).loaded
    assert problem["kind"] == "invalid_harness"
    assert complaint in problem["message"]


def test_a_blocked_host_is_noticed_once_in_each_attempt(start, model):
    set_up = f"""
        import socket
        def connect():
            try: socket.create_connection(("127.0.0.1", {model.port}))
            except Exception: return "blocked"
    """
    harness = start(evaluating(set_up))
    for _ in range(2):
        harness.begin()
        assert harness.evaluate("[connect(), connect()]") == ["blocked"] * 2
        assert harness.take_notices() == [("egress_blocked", f"127.0.0.1:{model.port}")]


def test_no_framework_is_imported_unless_the_agent_does(harness):
    assert harness.evaluate("[name for name in sys.modules if name.startswith(('lang', 'pydantic'))]") == []
