"""The spans, metrics and logs of `mockyard serve`. Each test stops it first, so that nothing is still on its way."""

import json
import time
from collections import Counter
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx2
import pytest
from newcomer.guide import Guide
from newcomer.support import Terminal
from processes import PARENT, SAMPLED, TOOL_ROUTE, TOOL_SPAN, TRACE, UNSAMPLED, free_port, python
from prometheus_client.parser import text_string_to_metric_families
from receiver import attributes, eventually

GAUGES = {
    "mockyard.requests.active": "mockyard_requests_active",
    "mockyard.connections.open": "mockyard_connections_open",
    "mockyard.workers.running": "mockyard_workers_running",
    "mockyard.sessions.cached": "mockyard_sessions_cached",
    "mockyard.sessions.cache.size": "mockyard_sessions_cache_size_bytes",
}


def scrape(port):
    return httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).raise_for_status()


def test_one_trace_runs_from_a_program_to_the_handler(serve, backend, receiver, project):
    server = serve(**backend)
    program = f"""
        import asyncio, plurai
        from tracing import tracer
        session = plurai.Session({server.session!r}, {server.session_token!r})
        with tracer.start_as_current_span("sync"):
            session.call("keep", text="a")
        with tracer.start_as_current_span("async"):
            asyncio.run(session.acall("keep", text="b"))
        session.call("keep", text="c")
    """
    python(project, program, receiver.env)
    server.stop()
    assert [receiver.ancestry(span) for span in receiver.spans("handler")] == [
        ["sync", TOOL_SPAN, "handler keep"],
        ["async", TOOL_SPAN, "handler keep"],
        [TOOL_SPAN, "handler keep"],
    ]


def test_the_guides_command_exports_spans(receiver, tmp_path):
    with Guide("docs/telemetry.md", {"request_id": "the test of the logs has it"}) as guide:
        command = guide.block("mockyard serve", {"http://collector:4318": receiver.url})
    with Terminal.open(tmp_path / "home").export(OTEL_BSP_SCHEDULE_DELAY="50").serving(f"env {command}") as client:
        client.run("mockyard whoami")
        eventually(lambda: receiver.spans("GET /api/v1/"))


def test_a_calls_span_is_as_documented(serve, receiver):
    server = serve()
    server.call("keep")
    reply = server.call("keep", traceparent=SAMPLED, tracestate="vendor=7")
    server.stop()
    request, handler = (span for span in receiver.spans() if span.trace == TRACE)
    assert (request.name, request.parent, request.raw.trace_state) == (TOOL_SPAN, PARENT, "vendor=7")
    assert request.attributes.pop("mockyard.workspace.id")
    assert request.attributes == {
        "http.request.method": "POST",
        "http.route": TOOL_ROUTE,
        "url.path": f"{urlsplit(server.session).path}/tools/keep",
        "http.response.status_code": 200,
        "mockyard.request.id": reply.headers["x-request-id"],
        "gen_ai.tool.name": "keep",
        "mockyard.call.seq": 2,
    }
    assert (request.raw.kind, request.resource["service.name"]) == (request.raw.SPAN_KIND_SERVER, "mockyard")
    assert (handler.name, handler.parent, request.failed, handler.failed) == ("handler keep", request.id, False, False)
    outer, inner = request.raw, handler.raw
    assert outer.start_time_unix_nano <= inner.start_time_unix_nano < inner.end_time_unix_nano
    assert inner.end_time_unix_nano <= outer.end_time_unix_nano


def test_a_handlers_bug_fails_both_spans_and_a_refusal_is_no_failure_of_the_service(serve, receiver):
    server = serve()
    assert [server.call(tool).status_code for tool in ("crash", "refuse")] == [500, 200]
    server.stop()
    (crashed, refused), [handler] = receiver.spans(TOOL_SPAN), receiver.spans("handler crash")
    assert (crashed.attributes["error.type"], crashed.failed, refused.failed) == ("handler_failed", True, False)
    assert handler.failed
    assert handler.attributes["error.type"]


def test_an_mcp_call_continues_the_trace(serve, receiver):
    server = serve()
    assert "canary-result" in server.mcp("keep", traceparent=SAMPLED).text
    server.stop()
    request, handler = (span for span in receiver.spans() if span.trace == TRACE)
    assert receiver.ancestry(handler) == ["POST /mock/{env_id}/sessions/{session}/mcp", "handler keep"]
    assert request.parent == PARENT
    assert (request.attributes["gen_ai.tool.name"], request.attributes["mockyard.call.seq"]) == ("keep", 1)


def test_unsampled_requests_and_probes_export_nothing(serve, receiver):
    server = serve()
    server.call("keep", traceparent=UNSAMPLED).raise_for_status()
    server.mcp("keep", traceparent=UNSAMPLED).raise_for_status()
    for probe in ("healthz", "readyz"):
        server.http.get(f"{server.url}/{probe}", headers={"traceparent": SAMPLED}).raise_for_status()
    server.call("refuse")
    server.stop()
    assert [span for span in receiver.spans() if span.trace == TRACE] == []
    assert [span.name for span in receiver.spans("handler")] == ["handler refuse"]


def test_a_malformed_traceparent_starts_a_new_trace(serve, receiver):
    server = serve()
    malformed = ["nonsense", f"00-{'0' * 32}-{PARENT}-01", f"00-{TRACE}-{'0' * 16}-01", f"ff-{TRACE}-{PARENT}-01"]
    for header in malformed:
        server.call("keep", traceparent=header).raise_for_status()
    server.stop()
    spans = receiver.spans(TOOL_SPAN)
    assert [span.parent for span in spans] == [""] * len(malformed)
    assert len({span.trace for span in spans} - {TRACE, "0" * 32}) == len(malformed)


def test_sigterm_flushes_what_was_waiting(serve, receiver):
    server = serve(OTEL_BSP_SCHEDULE_DELAY="600000", OTEL_METRIC_EXPORT_INTERVAL="600000")
    for _ in range(20):
        server.call("keep")
    assert receiver.posts == []
    server.stop()
    assert [span.attributes["mockyard.call.seq"] for span in receiver.spans(TOOL_SPAN)] == list(range(1, 21))
    assert [point.as_int for point in receiver.metrics()["mockyard.tool.calls"].sum.data_points] == [20]


def test_the_standard_variables_are_followed(serve, receiver):
    server = serve(
        OTEL_EXPORTER_OTLP_ENDPOINT="",
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{receiver.url}/my/traces",
        OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=f"{receiver.url}/my/metrics",
        OTEL_EXPORTER_OTLP_HEADERS="x-key=open%20sesame",
        OTEL_SERVICE_NAME="mocks",
        OTEL_RESOURCE_ATTRIBUTES="deployment.environment.name=staging",
        OTEL_TRACES_SAMPLER="parentbased_always_off",
        OTEL_BSP_SCHEDULE_DELAY="50",
        OTEL_METRIC_EXPORT_INTERVAL="50",
    )
    server.call("refuse")
    server.call("keep", traceparent=SAMPLED)
    eventually(lambda: receiver.spans() and receiver.metrics(), seconds=3)
    server.stop()
    assert [span.name for span in receiver.spans()] == [TOOL_SPAN, "handler keep"]
    resource = receiver.spans()[0].resource
    assert (resource["service.name"], resource["deployment.environment.name"]) == ("mocks", "staging")
    sent = {(path, headers["x-key"]) for path, headers, _ in receiver.posts}
    assert sent == {("/my/traces", "open sesame"), ("/my/metrics", "open sesame")}


@pytest.mark.parametrize(
    ("variable", "value", "paths"),
    [
        ("OTEL_TRACES_EXPORTER", "none", {"/v1/metrics"}),
        ("OTEL_METRICS_EXPORTER", "none", {"/v1/traces"}),
        ("OTEL_SDK_DISABLED", "true", set()),
    ],
)
def test_exports_can_be_turned_off(serve, receiver, variable, value, paths):
    server = serve(**{variable: value})
    server.call("keep", traceparent=SAMPLED).raise_for_status()
    server.stop()
    assert {path for path, _, _ in receiver.posts} == paths


def test_a_broken_receiver_holds_up_no_call_and_shutdown_only_briefly(serve, broken_receiver):
    small_queue = {"OTEL_BSP_MAX_QUEUE_SIZE": "16", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "4"}
    server = serve(**broken_receiver, **small_queue, OTEL_BSP_SCHEDULE_DELAY="10", OTEL_METRIC_EXPORT_INTERVAL="50")
    server.call("keep")
    # An export times out after 10 seconds, so a call that waited for one would stand out.
    assert max(server.call("keep").raise_for_status().elapsed.total_seconds() for _ in range(100)) < 2
    assert server.stop() < 8
    assert len(server.lines()) < 50


def make_five_calls(server):
    for tool in ("keep", "keep", "refuse", "crash"):
        server.call(tool)
    server.mcp("keep")


def test_metrics_over_otlp(serve, receiver):
    server = serve()
    make_five_calls(server)
    server.stop()
    metrics = receiver.metrics()
    assert set(metrics) == {"http.server.request.duration", "mockyard.tool.calls", *GAUGES}

    calls = metrics["mockyard.tool.calls"].sum
    workspace = receiver.spans(TOOL_SPAN)[0].attributes["mockyard.workspace.id"]
    assert calls.is_monotonic
    assert sorted([(point.as_int, attributes(point)) for point in calls.data_points], key=lambda pair: pair[0]) == [
        (1, {"mockyard.workspace.id": workspace, "mockyard.call.outcome": "error"}),
        (3, {"mockyard.workspace.id": workspace, "mockyard.call.outcome": "result"}),
    ]

    duration = metrics["http.server.request.duration"]
    points = [point for point in duration.histogram.data_points if attributes(point).get("http.route") == TOOL_ROUTE]
    common = {"http.request.method": "POST", "http.route": TOOL_ROUTE}
    assert {point.count: attributes(point) for point in points} == {
        3: {**common, "http.response.status_code": 200},
        1: {**common, "http.response.status_code": 500, "error.type": "handler_failed"},
    }
    spent = sum(span.raw.end_time_unix_nano - span.raw.start_time_unix_nano for span in receiver.spans(TOOL_SPAN))
    assert (duration.unit, sum(point.sum for point in points)) == ("s", pytest.approx(spent / 1e9, rel=0.9))


def test_metrics_for_prometheus(serve):
    port = free_port()
    server = serve("--metrics-listen", f"127.0.0.1:{port}", OTEL_EXPORTER_OTLP_ENDPOINT="")
    make_five_calls(server)
    reply = scrape(port)
    assert reply.headers["Content-Type"].startswith("text/plain")
    families = {family.name: family for family in text_string_to_metric_families(reply.text)}

    calls = families["mockyard_tool_calls"]
    assert (calls.type, {sample.name for sample in calls.samples}) == ("counter", {"mockyard_tool_calls_total"})
    outcomes = {sample.labels["mockyard_call_outcome"]: sample.value for sample in calls.samples}
    assert outcomes == {"result": 3, "error": 1}

    duration = families["http_server_request_duration_seconds"]
    wanted = {("http_route", TOOL_ROUTE), ("http_response_status_code", "200")}
    samples = [sample for sample in duration.samples if wanted <= set(sample.labels.items())]
    buckets = [(float(sample.labels["le"]), sample.value) for sample in samples if "le" in sample.labels]
    assert (duration.type, buckets[-1]) == ("histogram", (float("inf"), 3))
    assert all(list(column) == sorted(column) for column in zip(*buckets, strict=True))
    assert [sample.value for sample in samples if sample.name.endswith("_count")] == [3]

    gauges = {name: families[name].samples[0].value for name in GAUGES.values()}
    assert {families[name].type for name in gauges} == {"gauge"}
    assert (gauges.pop("mockyard_requests_active"), gauges.pop("mockyard_sessions_cached")) == (0, 1)
    assert min(gauges.values()) >= 1, gauges

    assert "mockyard_tool_calls" not in server.http.get(f"{server.url}/metrics").text
    assert server.http.get(f"http://127.0.0.1:{port}{urlsplit(server.session).path}").status_code == 404


def test_a_caller_cannot_multiply_the_series(serve):
    port = free_port()
    server = serve("--metrics-listen", f"127.0.0.1:{port}")

    def series_after(numbers):
        for number in numbers:
            server.call(f"tool{number}")
            server.http.get(f"{server.url}/path{number}")
            server.http.get(f"{server.mock}/sessions/session{number}")
            server.http.request(f"METHOD{number}", server.session)
        return sum(len(family.samples) for family in text_string_to_metric_families(scrape(port).text))

    assert series_after([0]) == series_after(range(1, 10))


def test_logs_are_json_with_request_ids(serve):
    server = serve()
    opened = server.http.post(f"{server.mock}/sessions", json={})
    crashed = server.call("crash", traceparent=SAMPLED, **{"x-request-id": "my-own-id"})
    quiet = [server.call("keep"), server.http.get(f"{server.url}/readyz")]
    server.stop()
    lines = server.lines()

    def caused_by(reply):
        return [line for line in lines if line.get("request_id") == reply.headers["x-request-id"]]

    assert all({"timestamp", "level", "target", "message"} <= set(line) for line in lines)
    [line] = caused_by(opened)
    assert abs(datetime.fromisoformat(line["timestamp"]).timestamp() - time.time()) < 60
    assert (line["level"], line["method"], line["path"], line["status"]) == ("INFO", "POST", opened.url.path, 201)
    assert line["ms"] > 0
    shown = json.loads(Guide("docs/telemetry.md").block("request_id"))
    assert list(shown) == [key for key in line if key != "trace_id"]
    assert (line["target"], line["message"]) == (shown["target"], shown["message"])
    assert crashed.headers["x-request-id"] == "my-own-id"
    assert {line["trace_id"] for line in caused_by(crashed)} == {TRACE}
    assert ("WARN", 500) in [(line["level"], line.get("status")) for line in caused_by(crashed)]
    assert [caused_by(reply) for reply in quiet] == [[], []]


def test_the_debug_filter_logs_every_call(serve):
    server = serve(MOCKYARD_LOG="mockyard::request=debug", OTEL_EXPORTER_OTLP_ENDPOINT="")
    ids = [server.call("keep").headers["x-request-id"] for _ in range(3)]
    server.stop()
    logged = Counter(line.get("request_id") for line in server.lines())
    assert [logged[request] for request in set(ids)] == [1, 1, 1]
    assert not any("trace_id" in line for line in server.lines())


def test_logs_can_be_text(serve):
    server = serve("--log-format", "text")
    server.call("crash", **{"x-request-id": "my-own-id"})
    server.stop()
    lines = [line for line in server.log.read_text().splitlines() if "my-own-id" in line]
    assert lines
    assert not any(line.startswith("{") for line in lines)


@pytest.mark.parametrize("level", [None, "debug"])
def test_no_content_and_no_token_gets_out(serve, backend, receiver, level):
    port = free_port()
    server = serve("--metrics-listen", f"127.0.0.1:{port}", **backend, **({"MOCKYARD_LOG": level} if level else {}))
    http, session = server.http, server.session
    echoing = [
        *(send(tool, "canary-argument") for send in (server.call, server.mcp) for tool in ("keep", "refuse", "crash")),
        http.post(f"{session}/tools/keep", json={"canary-key": 1}),
        http.get(f"{session}/state"),
        http.get(f"{session}/journal"),
    ]
    assert [reply.text for reply in echoing if "canary" not in reply.text] == []
    failure = {"code": "canary-code", "message": "canary-message"}
    others = [
        http.post(f"{session}/observe/shout", json={"args": {"text": "canary-observed"}, "result": "canary-real"}),
        http.post(f"{session}/observe/shout", json={"args": {}, "error": failure}),
        http.post(f"{server.mock}/sessions", json={"context": {"user": "canary-context"}}),
        http.post(f"{session}/tools/keep?secret=canary-query", json={"text": "a"}),
        http.get(f"{session}/state?at=canary-query"),
        http.post(f"{session}/tools/keep", content=b'{"text": canary-syntax'),
        server.call("keep", Authorization="Bearer canary-token"),
        server.call("keep", Authorization=f"Bearer {server.session_token}", baggage="user=canary-baggage"),
    ]
    assert [reply.status_code for reply in others] == [200, 200, 201, 200, 400, 400, 401, 200]
    scraped = scrape(port).content
    server.stop()

    assert (len(receiver.spans("handler crash")), "mockyard.tool.calls" in receiver.metrics()) == (2, True)
    for output in (receiver.everything(), scraped, server.log.read_bytes()):
        assert b"/sessions" in output
        for secret in ("canary", server.token, server.session_token):
            assert [line for line in output.splitlines() if secret.encode() in line] == []


def test_an_early_reply_leaves_the_connection_usable_or_says_that_it_closes(serve):
    server = serve()
    session = urlsplit(server.session)

    def slow_body():
        time.sleep(0.1)
        yield b"{}"

    with closing(HTTPConnection(session.netloc, timeout=10)) as connection:
        headers = {"Authorization": "Bearer wrong", "Content-Length": "2"}
        connection.request("POST", f"{session.path}/tools/keep", slow_body(), headers)
        refusal = connection.getresponse()
        assert (refusal.status, b"unauthorized" in refusal.read()) == (401, True)
        # It connects again by itself only after `Connection: close`.
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200
