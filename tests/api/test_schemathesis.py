"""Requests that Schemathesis makes from the OpenAPI document, valid and invalid, never get a 5xx."""

import json
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import httpx2
import hypothesis
import pytest
import schemathesis
from hypothesis import strategies

EXAMPLE = Path(__file__).parents[2] / "examples/billing"
EXAMPLES_EACH = 12
SETS = {
    "scenario-sets": "scenario_set",
    "eval-sets": "eval_set",
    "corpora": "corpus",
    "trace-sets": "trace_set",
    "document-sets": "doc_examples_set",
}


def mockyard(service, variables: dict[str, str], *args: object, exit_code: int = 0) -> dict:
    env = {"HOME": str(service.home), **variables}
    done = subprocess.run([service.binary, *args, "--json"], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return json.loads(done.stdout)


class Workspace:
    """One of its own, so that other tests lose nothing, with something real for each path parameter."""

    def __init__(self, service, folder: Path):
        def create(name: str) -> dict:
            return mockyard(service, service.backend, "workspace", "create", name, "--data-dir", service.home / "data")

        own, guest = create("fuzzed"), create("guest")
        self.headers = {"Authorization": f"Bearer {own['token']}"}
        self.api = f"{service.url}/api/v1"
        self.http = service.http

        shutil.copytree(EXAMPLE / "plurai_sim", folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        files = {
            "plurai.config.yaml": (folder / "plurai.config.yaml").read_text() + "anonymize: false\n",
            "evals.yaml": "- never: switch_plan\n",
            "rag_corpus/refunds.md": "A refund takes five days.\n",
            "traces/brief.md": "Most customers ask for refunds.\n",
            "doc_examples/invoice.md": "Invoice 7, paid.\n",
        }
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        login = {"MOCKYARD_URL": service.url, "MOCKYARD_TOKEN": own["token"]}
        env_id = mockyard(service, login, "deploy", "--dir", folder)["env_id"]
        report = mockyard(service, login, "replay", EXAMPLE / "conversations.jsonl", "--dir", folder, exit_code=1)
        deployment = self.ask(f"/environments/{env_id}")["deployment"]
        revision = self.ask(f"/environments/{env_id}/revisions/{deployment['revision']}")

        self.sets = deployment["sets"]
        self.body_fields = {
            "revision": deployment["revision"],
            "sets": self.sets,
            "plan": {"billed-twice": 1},
            "name": "fuzzed",
            "env_id": env_id,
            "expires_in": "7d",
            "subject": {"kind": "replay", "revision": deployment["revision"], "sets": self.sets},
            "scenario": "billed-twice",
        }
        self.ids = {
            "env_id": env_id,
            "revision": deployment["revision"],
            "hash": revision["files"]["plurai.config.yaml"][0],
            "run_id": report["run_id"],
            "attempt_id": report["attempts"][0]["attempt_id"],
            "workspace_id": guest["workspace_id"],
            "member_id": self.add_member(),
            "invitation_id": self.ask("/invitations", {"role": "viewer"})["invitation_id"],
            # Never the token that makes the requests.
            "token_id": self.ask("/tokens", {"name": "spare", "role": "viewer"})["token_id"],
        }

    def ask(self, path: str, body: dict | None = None) -> dict:
        reply = self.http.request("POST" if body else "GET", self.api + path, json=body, headers=self.headers)
        return reply.raise_for_status().json()

    def add_member(self) -> str:
        link = self.ask("/invitations", {"role": "viewer"})["url"]
        form = {"email": "fuzzed@example.com", "password": "a long enough password"}
        joined = httpx2.post(link, data=form, headers={"Sec-Fetch-Site": "same-origin"}, timeout=60, trust_env=False)
        assert joined.status_code == 303, joined.text
        return self.ask("/members")["items"][0]["member_id"]

    def real_parameters(self, path: str) -> dict[str, str]:
        ids = self.ids | self.sets.get(SETS.get(path.split("/")[3]), {})
        return {name: value for name, value in ids.items() if f"{{{name}}}" in path}


@pytest.fixture
def workspace(service, tmp_path) -> Workspace:
    return Workspace(service, tmp_path / "plurai_sim")


def destructiveness(operation) -> tuple[bool, bool, bool]:
    """Deletions come last, and last of all that of the environment, which takes its runs with it."""
    deletes = operation.method.upper() == "DELETE"
    return deletes, deletes and operation.path.endswith("{env_id}"), operation.path.endswith("/stop")


def fuzz(operation, workspace: Workspace, mode: schemathesis.GenerationMode, statuses: set[int]) -> None:
    real = workspace.real_parameters(operation.path)
    cases = operation.as_strategy(generation_mode=mode)

    @hypothesis.seed(1)
    @hypothesis.settings(
        max_examples=EXAMPLES_EACH,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(cases, strategies.sampled_from([None, None, *real]), strategies.booleans())
    def send(case, generated: str | None, keeps_body: bool) -> None:
        case.path_parameters.update({name: value for name, value in real.items() if name != generated})
        if isinstance(case.body, dict) and not keeps_body:
            case.body = {name: workspace.body_fields.get(name, value) for name, value in case.body.items()}
        reply = case.call(headers=workspace.headers, timeout=60)
        statuses.add(reply.status_code)
        assert reply.status_code < 500, f"{case.as_curl_command()}\n{reply.text}"

    send()


def test_no_generated_request_gets_a_server_error(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    hypothesis.configuration.set_hypothesis_home_dir(tmp_path)
    schema = schemathesis.openapi.from_url(f"{workspace.api}/openapi.json")
    schema.config.generation.update(with_security_parameters=False)
    operations = sorted((found.ok() for found in schema.get_all_operations()), key=destructiveness)
    statuses: dict[str, set[int]] = defaultdict(set)
    for operation in operations:
        fuzz(operation, workspace, schemathesis.GenerationMode.POSITIVE, statuses[operation.label])
        if list(operation.query) or any(body.media_type == "application/json" for body in operation.body):
            fuzz(operation, workspace, schemathesis.GenerationMode.NEGATIVE, statuses[operation.label])

    assert [label for label, seen in statuses.items() if 401 in seen] == []
    never_accepted = {label: seen for label, seen in statuses.items() if not any(200 <= each < 300 for each in seen)}
    summary = f"of {len(operations)} operations, {len(never_accepted)} gave no 2xx: {never_accepted}"
    print(summary)
    assert len(never_accepted) < len(operations) / 4, summary
