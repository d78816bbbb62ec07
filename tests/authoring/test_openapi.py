"""Published OpenAPI documents import and deploy, and what their routes answer fits them."""

import json
import subprocess
from pathlib import Path

import httpx2
import pytest

from .openapi import Document
from .support import HERE, mockyard, node_modules

GITHUB = "@octokit/openapi/generated/api.github.com.json"
# All of its operations take minutes in a debug build.
GITHUB_PARTS = ("issues", "pulls", "gists", "codespaces")
EXAMPLES = [
    "3.0/json/petstore.json",
    "3.0/yaml/petstore-expanded.yaml",
    "3.0/json/schema-circular.json",
    "3.0/yaml/star-trek.yaml",
    "3.0/yaml/uspto.yaml",
    "3.1/yaml/petstore.yaml",
    "3.1/json/train-travel.json",
]


def open_session(service, project: Path) -> dict:
    url = service.deploy(project / "plurai_sim")
    return service.http.post(f"{url}/sessions", json={"seed": 1, "now": "2027-01-15T09:00:00Z"}).json()


def sweep(service, project: Path, document: Document, operations: list) -> tuple[dict[str, list[str]], set[str]]:
    """The faults of each operation that has any, and the operations that found no record."""
    session, faults, missed = open_session(service, project), {}, set()
    ids = [next(iter(records)) for records in service.get(f"{session['url']}/state")["records"].values() if records]
    key = {"Authorization": f"Bearer {session['token']}"}
    with httpx2.Client(base_url=session["url"], headers=key, timeout=60, trust_env=False) as http:
        for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
            response = document.sample(http, operation, ids)
            found = document.judge(operation, response)
            if response.status_code == 404:
                missed.add(str(operation))
            elif response.is_error:
                found.append(f"a valid request got {response.status_code}: {response.text[:160]}")
            if found:
                faults[str(operation)] = found[:1]
    return faults, missed


def check_before_and_after_records(service, project: Path, document: Document, operations: list) -> None:
    before, missed_before = sweep(service, project, document, operations)
    assert before == {}
    assert len(missed_before) < len(operations)
    mockyard(project, "generate", "records")
    after, missed = sweep(service, project, document, operations)
    assert after == {}
    assert [operation for operation in missed if operation.startswith("GET")] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_responses_fit_the_document(name, embedded, tmp_path):
    file = node_modules() / "@readme/oas-examples" / name
    document = Document(file)
    operations = list(document.operations())
    assert len(mockyard(tmp_path, "import", file)["tools"]) == len(operations)
    check_before_and_after_records(embedded, tmp_path, document, operations)


@pytest.fixture(scope="module")
def github(tmp_path_factory) -> Path:
    project = tmp_path_factory.mktemp("github")
    mockyard(project, "import", node_modules() / GITHUB, *(f"--only={part}_*" for part in GITHUB_PARTS))
    return project


def test_octokit_needs_only_a_base_url_and_a_token(github, embedded):
    session = open_session(embedded, github)
    printed = subprocess.check_output(["node", HERE / "octokit.mjs", node_modules(), session["url"], session["token"]])
    assert json.loads(printed) == {
        "created": [201, "Broken link"],
        "listed": [200, True],
        "refused": ["HttpError", 400],
    }


def test_responses_fit_githubs_document(github, embedded):
    document = Document(node_modules() / GITHUB)
    operations = [one for one in document.operations() if one.declared["operationId"].split("/")[0] in GITHUB_PARTS]
    assert len(operations) > 100
    check_before_and_after_records(embedded, github, document, operations)


def test_the_validator_objects_to_a_wrong_response():
    document = Document(node_modules() / "@readme/oas-examples/3.0/json/petstore.json")
    get_pet = next(one for one in document.operations() if str(one) == "GET /pet/{petId}")
    assert document.judge(get_pet, httpx2.Response(200, json={"name": "Rex", "photoUrls": []})) == []
    assert document.judge(get_pet, httpx2.Response(200, json={"name": None, "photoUrls": []})) != []
    assert document.judge(get_pet, httpx2.Response(200, json={"name": "Rex"})) != []
