"""Requests to a session, on the tools' own routes and on the service's. Only the path and the body are damaged."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import pytest

from .mutation import mutate
from .support import HANG_SECONDS, ROUNDS, SAMPLES, SEED, copy_sample, generator

# A request costs far less than a process.
REQUESTS_PER_ROUND = 10
JSON = "application/json"
PET = {"name": "Rex", "kind": "dog", "fee": 10.5, "born_on": "2026-01-31", "tags": ["calm"]}
MCP_CALL = {"name": "get_pet", "arguments": {"pet_id": "pet_1"}}
REQUESTS = {
    "path": ("GET", "pets/pet_1", JSON, ""),
    "query": ("GET", "pets?kind=dog&tags=calm,small&tags=old&limit=2", JSON, ""),
    "json": ("POST", "pets", JSON, json.dumps(PET)),
    "form": ("POST", "http/pets", "application/x-www-form-urlencoded", "name=R%C3%A9x+2&kind=dog&fee=1.5&tags=calm"),
    "update": ("PATCH", "pets/pet_2", JSON, json.dumps({"fee": 3, "born_on": "2026-01-31"})),
    "call": ("POST", "tools/create_pet", JSON, json.dumps(PET)),
    "observe": ("POST", "observe/get_weather", JSON, json.dumps({"args": {"city": "Oslo"}, "result": {"degrees": 3}})),
    "mcp": ("POST", "mcp", JSON, json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": MCP_CALL})),
    "clock": ("POST", "clock", JSON, json.dumps({"advance": "3d"})),
    "journal": ("GET", "journal?after=0&limit=5", JSON, ""),
    "state": ("GET", "state?at=0&type=pet", JSON, ""),
}


@pytest.fixture(scope="module")
def environment(embedded: Any, tmp_path_factory: pytest.TempPathFactory) -> str:
    return str(
        embedded.deploy(copy_sample(SAMPLES / "pets", tmp_path_factory.mktemp("routes") / "pets") / "plurai_sim")
    )


@pytest.mark.parametrize("name", REQUESTS)
def test_a_damaged_request_causes_no_5xx(embedded: Any, environment: str, tmp_path: Path, name: str) -> None:
    method, sample_path, content_type, sample_body = REQUESTS[name]
    session = urlsplit(embedded.create_session(environment)["url"])
    headers = {
        "Authorization": f"Bearer {embedded.token}",
        "Content-Type": content_type,
        "Accept": f"{JSON}, text/event-stream",
    }

    def send(path: bytes, body: bytes) -> tuple[int, bytes]:
        with closing(HTTPConnection(session.netloc, timeout=HANG_SECONDS)) as connection:
            # The service refuses a longer target before reading it all, which would break the pipe.
            connection.request(method, f"{session.path}/{quote(path[:8000], safe='/?&=,%+[]{}')}", body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    status, reply = send(sample_path.encode(), sample_body.encode())
    assert status in (200, 201), reply

    crashes = []
    for number in range(ROUNDS * REQUESTS_PER_ROUND):
        rng, path, body = generator(name, number), sample_path.encode(), sample_body.encode()
        if body and rng.random() < 0.9:
            body = mutate(rng, body, ".json" if content_type == JSON else "")
        else:
            path = mutate(rng, path, "")
        status, reply = send(path, body)
        if status >= 500:
            kept = tmp_path / f"input-{number}"
            kept.write_bytes(b"%s %s\n\n%s" % (method.encode(), path, body))
            crashes.append(f"{kept}: {status} {reply[:300]!r}")
    assert not crashes, "\n".join([f"With MOCKYARD_FUZZ_SEED={SEED}:", *crashes])
