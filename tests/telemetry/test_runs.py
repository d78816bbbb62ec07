"""The GenAI spans of `mockyard run` and `mockyard replay`."""

import json
import os
import time
from textwrap import dedent

import pytest
from processes import PARENT, SAMPLED, TOOL_SPAN, TRACE, UNSAMPLED, mockyard

CAPTURE = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
TRACED_AGENT = """
    import agent
    from tracing import tracer

    def invoke_agent(payload, config):
        with tracer.start_as_current_span("think", record_exception=False, set_status_on_exception=False):
            return agent.answer(payload["message"])
"""
ASYNC_AGENT = """
    import asyncio
    import agent
    from tracing import tracer

    async def invoke_agent(payload, config):
        await asyncio.sleep(0)
        with tracer.start_as_current_span("think"):
            return await asyncio.to_thread(agent.answer, payload["message"])
"""


def use_harness(project, source):
    (project / "plurai_sim/simulate.py").write_text(dedent(source))


def usage(span):
    return span.attributes["gen_ai.usage.input_tokens"], span.attributes["gen_ai.usage.output_tokens"]


def evaluations(span):
    events = span.events("gen_ai.evaluation.result")
    return {event["gen_ai.evaluation.name"]: event["gen_ai.evaluation.score.label"] for event in events}


def recording(project):
    call = {"id": "c", "type": "function", "function": {"name": "keep", "arguments": '{"text": "canary-first"}'}}
    messages = [
        {"role": "user", "content": "keep canary-first"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": '{"kept": "canary-first", "receipt": "canary-result"}'},
        {"role": "assistant", "content": "canary-reply"},
    ]
    (project / "recorded.jsonl").write_text(json.dumps({"scenario": "one-turn", "messages": messages}) + "\n")
    return "recorded.jsonl"


def test_an_attempt_is_one_trace(project, receiver):
    report = mockyard(project, "run", "scripted", env=receiver.env)
    [root] = receiver.spans("invoke_agent")
    assert (root.name, root.parent, root.failed, usage(root)) == ("invoke_agent scripted", "", False, (300, 21))
    expected = {
        "gen_ai.operation.name": "invoke_agent",
        "mockyard.run.id": report["run_id"],
        "mockyard.scenario": "scripted",
        "mockyard.trial": 0,
        "mockyard.verdict": "pass",
    }
    assert {key: root.attributes.get(key) for key in expected} == expected
    assert evaluations(root) == {"kept": "pass"}

    calls = receiver.spans("execute_tool")
    assert [receiver.ancestry(span) for span in calls] == [
        [root.name, "turn 1", "execute_tool keep"],
        [root.name, "turn 2", "execute_tool refuse"],
        [root.name, "turn 3", "execute_tool shout"],
    ]
    keys = ("gen_ai.operation.name", "gen_ai.tool.name", "mockyard.call.seq", "error.type")
    assert [tuple(map(span.attributes.get, keys)) for span in calls] == [
        ("execute_tool", "keep", 1, None),
        ("execute_tool", "refuse", 2, "refused"),
        ("execute_tool", "shout", 3, None),
    ]

    chats = receiver.spans("chat")
    assert [receiver.ancestry(span)[1:] for span in chats] == [[f"turn {n}", "chat agent-model"] for n in (1, 2, 3)]
    described = {
        (span.attributes["gen_ai.request.model"], span.attributes["mockyard.role"], usage(span)) for span in chats
    }
    assert described == {("agent-model", "agent", (100, 7))}
    assert {span.trace for span in receiver.spans()} == {root.trace}
    assert b"canary" not in receiver.everything()


def test_attempts_at_once_keep_to_their_own_traces(project, receiver):
    use_harness(project, TRACED_AGENT)
    mockyard(project, "run", "one-turn", "--trials", "4", "--jobs", "2", env=receiver.env)
    roots = receiver.spans("invoke_agent")
    assert sorted(root.attributes["mockyard.trial"] for root in roots) == [0, 1, 2, 3]
    for root in roots:
        names = [span.name for span in receiver.spans() if span.trace == root.trace]
        assert [names.count(name) for name in (root.name, "turn 1", "think", "execute_tool keep")] == [1, 1, 1, 1]


def test_the_user_and_the_judge_have_their_models_and_usage(project, receiver, models):
    mockyard(project, "run", "simulated", env={**receiver.env, **models.env})
    [root], chats = receiver.spans("invoke_agent"), receiver.spans("chat")
    assert [(span.name, span.attributes["mockyard.role"], usage(span)) for span in chats] == [
        ("chat user-model", "user", (11, 3)),
        ("chat agent-model", "agent", (100, 7)),
        ("chat user-model", "user", (21, 1)),
        ("chat judge-model", "judge", (31, 5)),
    ]
    assert all(span.name == f"chat {span.attributes['gen_ai.request.model']}" for span in chats)
    assert {receiver.ancestry(span)[0] for span in chats} == {root.name}
    assert (usage(root), evaluations(root)) == ((100, 7), {"kept": "pass", "polite": "pass"})
    assert b"canary" not in receiver.everything()


def test_failures_are_exported_without_their_words(project, receiver):
    use_harness(project, TRACED_AGENT)
    scenarios = ["falls-short", "agent-raises", "handler-bug"]
    report = mockyard(project, "run", *scenarios, "--jobs", "1", env=receiver.env, code=3)
    assert all(word in json.dumps(report) for word in ("canary-expected", "canary-exception", "canary-bug"))
    roots = {span.attributes["mockyard.scenario"]: span for span in receiver.spans("invoke_agent")}
    assert [roots[name].attributes["mockyard.verdict"] for name in scenarios] == ["fail", "fail", "error"]
    assert evaluations(roots["falls-short"]) == {"right-text": "fail"}
    [crash] = receiver.spans("execute_tool crash")
    assert (crash.failed, "error.type" in crash.attributes) == (True, True)
    assert ["invoke_agent agent-raises", "turn 1", "think"] in map(receiver.ancestry, receiver.spans("think"))
    assert b"canary" not in receiver.everything()


@pytest.mark.parametrize("harness", [TRACED_AGENT, ASYNC_AGENT], ids=["sync", "async"])
def test_the_agents_spans_and_the_services_join_the_trace(project, receiver, serve, harness):
    server = serve()
    use_harness(project, harness)
    report = mockyard(project, "run", "scripted", env={**receiver.env, **server.env})
    server.stop()
    assert report["findings"] == []
    leaves = receiver.spans("handler") + receiver.spans("POST /mock/{env_id}/sessions/{session}/observe")
    assert [receiver.ancestry(span)[:4] for span in leaves] == [
        ["invoke_agent scripted", "turn 1", "think", "execute_tool keep"],
        ["invoke_agent scripted", "turn 2", "think", "execute_tool refuse"],
        ["invoke_agent scripted", "turn 3", "think", "execute_tool shout"],
    ]
    assert receiver.ancestry(leaves[0])[4:] == [TOOL_SPAN, "handler keep"]
    [root], request = receiver.spans("invoke_agent"), receiver.spans(TOOL_SPAN)[0]
    assert request.attributes["url.path"].endswith(f"/sessions/{root.attributes['gen_ai.conversation.id']}/tools/keep")
    assert b"canary" not in receiver.everything()


@pytest.mark.parametrize("command", ["run", "replay"])
def test_content_is_exported_on_request(project, receiver, command):
    mockyard(project, command, "one-turn" if command == "run" else recording(project), env={**receiver.env, **CAPTURE})
    [turn], [call] = receiver.spans("turn"), receiver.spans("execute_tool")
    [asked], [answered] = (json.loads(turn.attributes[f"gen_ai.{side}.messages"]) for side in ("input", "output"))
    assert (asked["role"], asked["parts"]) == ("user", [{"type": "text", "content": "keep canary-first"}])
    assert (answered["role"], answered["parts"]) == ("assistant", [{"type": "text", "content": "canary-reply"}])
    arguments, result = (json.loads(call.attributes[f"gen_ai.tool.call.{part}"]) for part in ("arguments", "result"))
    assert (arguments, result) == ({"text": "canary-first"}, {"kept": "canary-first", "receipt": "canary-result"})


def test_content_is_scrubbed_first_in_an_anonymized_environment(project, receiver):
    config = project / "plurai_sim/plurai.config.yaml"
    config.write_text(config.read_text().replace("anonymize: false", "anonymize: true"))
    harness = """
        import agent

        def invoke_agent(payload, config):
            agent.answer("keep maria.keller@example.com")
            agent.answer("shout maria.keller@example.com")
            return "I wrote to maria.keller@example.com"
    """
    use_harness(project, harness)
    anonymizer = os.environ.get("MOCKYARD_TEST_PYTHON") or pytest.fail("MOCKYARD_TEST_PYTHON is not set")
    mockyard(project, "run", "one-turn", env={**receiver.env, **CAPTURE, "MOCKYARD_PYTHON": anonymizer})
    [turn], calls = receiver.spans("turn"), receiver.spans("execute_tool")
    texts = [span.attributes[f"gen_ai.tool.call.{part}"] for span in calls for part in ("arguments", "result")]
    assert ["@example.com" in text.lower() for text in [*texts, turn.attributes["gen_ai.output.messages"]]] == [
        True
    ] * 5
    assert b"keller" not in receiver.everything().lower()


def test_a_replay_is_exported_too(project, receiver):
    mockyard(project, "replay", recording(project), env=receiver.env)
    [root], [call] = receiver.spans("invoke_agent"), receiver.spans("execute_tool")
    assert receiver.ancestry(call) == ["invoke_agent one-turn", "turn 1", "execute_tool keep"]
    assert (root.attributes["mockyard.verdict"], evaluations(root)) == ("pass", {"kept": "pass"})
    assert b"canary" not in receiver.everything()


def test_a_run_joins_the_trace_of_its_ci_job(project, receiver):
    use_harness(project, TRACED_AGENT)
    mockyard(project, "run", "one-turn", env={**receiver.env, "TRACEPARENT": UNSAMPLED})
    assert receiver.spans() == []
    mockyard(project, "run", "one-turn", env={**receiver.env, "TRACEPARENT": SAMPLED})
    assert [span.parent for span in receiver.spans("invoke_agent")] == [PARENT]
    assert {span.trace for span in receiver.spans()} == {TRACE}


def test_a_broken_receiver_changes_no_verdict_and_costs_little_time(project, broken_receiver):
    use_harness(project, TRACED_AGENT)
    start = time.monotonic()
    report = mockyard(project, "run", "scripted", "--trials", "3", "--jobs", "1", "--timeout", "5", env=broken_receiver)
    assert [attempt["verdict"] for attempt in report["attempts"]] == ["pass"] * 3
    # Waiting 2 seconds in each of the nine turns would take longer.
    assert time.monotonic() - start < 15


@pytest.mark.parametrize("set_up", ["", "plurai.stub('opentelemetry'); import opentelemetry.trace"], ids=["no", "stub"])
def test_an_agent_without_opentelemetry_is_left_alone(project, receiver, set_up):
    harness = f"""
        import sys
        import agent, plurai
        {set_up}

        def invoke_agent(payload, config):
            reply = agent.answer(payload["message"])
            assert "opentelemetry.context" not in sys.modules
            return reply
    """
    use_harness(project, harness)
    report = mockyard(project, "run", "scripted", env=receiver.env)
    assert report["findings"] == []
    assert [receiver.ancestry(span)[-2] for span in receiver.spans("execute_tool")] == ["turn 1", "turn 2", "turn 3"]
