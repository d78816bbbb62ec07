"""The life of a harness process. Every SDK passes this one suite."""

import json

import pytest
from sdks import SDKS
from stand_in_runner import tool

PING = {"ping": tool("n")}


@pytest.fixture(params=SDKS, ids=lambda sdk: sdk.name)
def sdk(request):
    return request.param


@pytest.fixture
def load(sdk, start, tmp_path):
    return lambda simulate, tools=None, **keys: sdk.start(start, tmp_path, simulate, tools, **keys)


@pytest.fixture
def harness(sdk, load):
    harness = load(sdk.evaluating, PING)
    assert harness.begin({"user_id": "u_1"}) == {"type": "ready"}
    return harness


@pytest.fixture
def returning(sdk, load):
    harness = load(sdk.returning)
    harness.begin()
    return harness


def test_the_agent_gets_its_context_thread_and_session(sdk, harness):
    assert harness.evaluate("config") == {"configurable": {"user_id": "u_1", "thread_id": "thread-1"}}
    assert harness.evaluate(sdk.context) == {"user_id": "u_1"}
    assert harness.evaluate(sdk.token) == "session-token"
    harness.begin()
    assert harness.evaluate("config") == {"configurable": {"thread_id": "thread-2"}}


def test_noise_on_standard_output_changes_nothing(sdk, harness):
    assert harness.evaluate(sdk.noise) == "quiet"


def test_any_text_crosses_the_socket(harness):
    text = "é\u2028🫖" * 100_000
    harness.socket.sendall(
        json.dumps({"type": "turn", "payload": {"message": f"'{text}'"}}, ensure_ascii=False).encode()
    )
    harness.socket.sendall(b"\n")
    assert harness.receive()["output"] == text
    assert harness.evaluate(r"'\ud800 \\ud800'") == "\ufffd \\ud800"


def test_whatever_the_agent_raises_is_reported_and_the_process_goes_on(sdk, harness):
    for code, message in sdk.failures:
        raised = harness.turn(code)
        assert (raised["type"], raised["message"]) == ("raised", message)
        assert sdk.file in raised["traceback"]
        assert sdk.own_file not in raised["traceback"]
        assert harness.evaluate("1") == 1


def test_calls_are_in_flight_together_and_answered_in_any_order(sdk, harness):
    for fan_out in sdk.fan_outs:
        harness.send({"type": "turn", "payload": {"message": fan_out}})
        for call in reversed([harness.receive() for _ in range(8)]):
            harness.send({"type": "answer", "id": call["id"], "result": call["args"]["n"] * 2})
        assert harness.receive()["output"] == [n * 2 for n in range(8)]


@pytest.mark.parametrize("is_answered", [True, False])
def test_the_process_exits_when_the_socket_closes_in_a_turn(sdk, harness, is_answered):
    harness.send({"type": "turn", "payload": {"message": sdk.ping_and_hang}})
    call = harness.receive()
    if is_answered:
        harness.send({"type": "answer", "id": call["id"], "result": None})
    harness.close()
    assert harness.process.returncode == 0


def test_a_service_failure_is_never_a_tool_result(sdk, harness):
    harness.answer = lambda *_: {"failure": "the handler has a bug"}
    assert "the handler has a bug" in harness.turn(sdk.ping)["message"]


def test_a_tools_error_reaches_the_agent(sdk, harness):
    harness.answer = lambda *_: {"error": {"code": "failed", "message": "not today"}}
    assert harness.evaluate(sdk.ping) == "Error: not today"


def test_the_trail_holds_this_turns_dispatches(sdk, harness):
    harness.evaluate(sdk.ping)
    assert harness.evaluate(sdk.trail) == [{"tool": "ping", "args": {"n": 2}, "result": {"mocked": "ping", "n": 2}}]


def test_state_that_a_successful_call_cannot_write_is_noticed(sdk, load):
    harness = load(sdk.evaluating, {"ping": tool("n", state_updates={"last": "n", "seen": {"value": True}})})
    harness.begin()
    harness.answer = lambda *_: {"error": {"code": "failed", "message": "not today"}}
    harness.evaluate(sdk.ping)
    assert harness.take_notices() == []
    harness.answer = lambda *_: {"result": 1}
    assert harness.evaluate(sdk.ping) == 1
    assert harness.take_notices() == [("state_not_written", "ping.last"), ("state_not_written", "ping.seen")]


def test_a_tool_that_asks_where_nothing_can_pause_calls_no_mock(sdk, load):
    harness = load(sdk.evaluating, {"ping": tool("n", asks=True)})
    harness.begin()
    problem = harness.turn(sdk.ping)
    assert (problem["kind"], "ping has `asks: true`" in problem["message"]) == ("attempt_failed", True)
    assert harness.take_calls() == []


def test_a_reply_has_the_protocols_form(returning):
    returned = {
        "messages": [{"role": "assistant", "content": [{"type": "text", "text": "Which?"}]}],
        "interrupt": {"choices": ["a", "b"]},
        "render_actions": ["spinner", {"type": "card", "id": 7}],
        "tool_trail": [{"name": "ping", "arguments": '{"n": 1}'}],
        "usage": [{"model": "m", "prompt_tokens": 3, "completion_tokens": 1}],
    }
    assert returning.turn(json.dumps(returned)) == {
        "type": "reply",
        "replies": ["Which?"],
        "output": None,
        "interrupt": {"choices": ["a", "b"]},
        "render_actions": [{"name": "spinner", "args": {}}, {"name": "card", "args": {"id": 7}}],
        "tool_trail": [{"tool": "ping", "args": {"n": 1}, "result": None}],
        "usage": [{"model": "m", "input_tokens": 3, "output_tokens": 1}],
    }
    assert returning.evaluate("echo") == {"message": "echo", "interrupt_choice": "echo"}
    assert returning.evaluate("echo") == {"message": "echo"}


def test_only_what_is_new_in_a_history_is_a_reply(returning):
    history = []
    for answer in ("Done.", "Done.", "Anything else?"):
        history += [{"role": "user", "content": "Again"}, {"role": "assistant", "content": answer}]
        assert returning.turn(json.dumps(history))["replies"] == [answer]


def test_what_is_no_reply_fails_the_attempt(returning):
    problem = returning.turn('{"answer": 42}')
    assert (problem["kind"], "answer" in problem["message"]) == ("attempt_failed", True)


def test_an_agents_own_store_is_reset_and_read(sdk, load):
    harness = load(sdk.store, needs_reset=True)
    harness.begin(state={"user": {"u_1": {"plan": "free"}}})
    harness.turn("upgrade")
    assert harness.request("end") == {"type": "ended", "state": {"user": {"plan": "pro"}}}


def test_a_reset_that_throws_fails_the_attempt(sdk, load):
    problem = load(sdk.store, needs_reset=True).begin(state={})
    assert problem["kind"] == "attempt_failed"
    assert problem["message"].startswith("reset failed: ")
    assert sdk.file in problem["message"]


def test_an_invalid_harness_says_what_it_lacks(sdk, load):
    for simulate, keys, complaint in [
        ("", {}, f"no {sdk.entry}"),
        (sdk.returning, {"needs_reset": True}, "no reset"),
        ("", {"protocol": 2}, "protocol 2"),
    ]:
        problem = load(simulate, **keys).loaded
        assert (problem["kind"], complaint in problem["message"]) == ("invalid_harness", True)


def test_a_harness_that_does_not_load_or_intercept_stops_the_run(sdk, load):
    assert load("undefined_name").loaded["kind"] == "import_failed"
    assert load(sdk.returning, PING).loaded["kind"] == "not_intercepted"


def test_a_blocked_host_is_noticed_once_in_each_attempt(sdk, harness, model):
    for _ in range(2):
        harness.begin()
        assert harness.evaluate(sdk.connect_twice.format(model.port)) == ["blocked"] * 2
        assert harness.take_notices() == [("egress_blocked", f"127.0.0.1:{model.port}")]
