"""A real trace platform, MLflow's server, takes the exports and is asked what it understood."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest
from processes import TOOL_SPAN, free_port, mockyard
from receiver import eventually
from test_runs import CAPTURE, TRACED_AGENT, use_harness


@pytest.fixture
def mlflow(tmp_path):
    port = str(free_port())
    offline = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    options = ["--host", "127.0.0.1", "--port", port, "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db"]
    process = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options],
        cwd=tmp_path,
        env={"HOME": str(tmp_path), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **offline},
        start_new_session=True,
    )

    def is_up():
        assert process.poll() is None, "MLflow did not start"
        with suppress(httpx2.TransportError):
            return client.get("/health").is_success

    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
            eventually(is_up, seconds=120)
            # Its first use of the store is slow, and an exporter would not wait for it.
            client.get("/api/2.0/mlflow/experiments/get", params={"experiment_id": "0"}).raise_for_status()
            yield client
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def traces(mlflow):
    for listed in mlflow.get("/api/2.0/mlflow/traces", params={"experiment_ids": "0"}).json()["traces"]:
        wanted = {"trace_id": listed["request_id"], "allow_partial": "true"}
        yield mlflow.get("/api/3.0/mlflow/traces/get", params=wanted).raise_for_status().json()["trace"]


def unpacked(pairs):
    def plain(value):
        [(kind, content)] = value.items()
        return unpacked(content["values"]) if kind == "kvlist_value" else content

    return {pair["key"]: plain(pair["value"]) for pair in pairs}


def test_mlflow_reads_an_attempt_from_three_processes_as_one_trace(mlflow, project, serve, models):
    export = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": str(mlflow.base_url),
        "OTEL_EXPORTER_OTLP_HEADERS": "x-mlflow-experiment-id=0",
        "OTEL_METRICS_EXPORTER": "none",
    }
    server = serve(**export)
    use_harness(project, TRACED_AGENT)
    mockyard(project, "run", "simulated", env={**export, **CAPTURE, **server.env, **models.env})
    server.stop()

    [trace] = (trace for trace in traces(mlflow) if "turn 1" in [span["name"] for span in trace["spans"]])
    by_id = {span["span_id"]: span for span in trace["spans"]}
    [span] = (span for span in by_id.values() if span["name"] == "handler keep")
    names = [span["name"]]
    while span := by_id.get(span.get("parent_span_id")):
        names.insert(0, span["name"])
    assert names == ["invoke_agent simulated", "turn 1", "think", "execute_tool keep", TOOL_SPAN, "handler keep"]

    # The `mlflow.*` keys are its own reading of the GenAI conventions.
    read = {span["name"]: unpacked(span.get("attributes", [])) for span in by_id.values()}
    agent, tool, judge = read["invoke_agent simulated"], read["execute_tool keep"], read["chat judge-model"]
    assert [span["mlflow.spanType"] for span in (agent, tool, judge)] == ["AGENT", "TOOL", "CHAT_MODEL"]
    assert tool["mlflow.spanInputs"] == {"text": "canary-simulated"}
    assert judge["mlflow.llm.model"] == "judge-model"
    assert judge["mlflow.chat.tokenUsage"] == {"input_tokens": 31, "output_tokens": 5, "total_tokens": 36}
    assert trace["trace_info"]["trace_metadata"]["mlflow.trace.session"] == agent["gen_ai.conversation.id"]
