"""The MCP endpoint, with each official client, at each protocol revision, on each backend."""

import json
import secrets
import shutil
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from clients import PythonConnection, Refused, TypeScriptConnection, start_driver

REVISIONS = ["2025-06-18", "2025-11-25", "2026-07-28"]
CLIENTS = [(library, revision) for library in ["python", "client"] for revision in REVISIONS] + [("sdk", "2025-11-25")]
INTERNAL_ERROR = -32603


@pytest.fixture(scope="session")
def driver():
    with start_driver() as process:
        yield process


@pytest.fixture(params=CLIENTS, ids="-".join)
def connection(request):
    """Makes a connection that is not yet open."""
    library, revision = request.param
    if library == "python":
        make = PythonConnection
    else:
        make = partial(TypeScriptConnection, request.getfixturevalue("driver"), library)
    return lambda url, token, **headers: make(f"{url}/mcp", {"Authorization": f"Bearer {token}", **headers}, revision)


@pytest.fixture
def connect(connection):
    """Opens a connection, and holds it to the revision under test."""

    @contextmanager
    def opened(url, token, **headers):
        with connection(url, token, **headers).open() as client:
            assert client.revision == client.wanted
            yield client
        assert {post["revision"] for post in client.posts if post["method"].startswith("tools/")} == {client.wanted}

    return opened


def deploy_notes(service, parent: Path) -> str:
    return service.deploy(shutil.copytree(Path(__file__).with_name("notes"), parent / "plurai_sim"))


@pytest.fixture(scope="session")
def environment(service, tmp_path_factory):
    return deploy_notes(service, tmp_path_factory.mktemp("notes"))


@pytest.fixture
def session(service, environment):
    return service.create_session(environment)


@pytest.fixture
def client(connect, session):
    with connect(session["url"], session["token"]) as client:
        yield client


@pytest.fixture
def journal(service, session):
    return lambda: service.get(f"{session['url']}/journal")["entries"]


def text(result: dict) -> str:
    [block] = result["content"]
    assert block["type"] == "text"
    return block["text"]


def value(result: dict):
    assert not result.get("isError"), result
    return json.loads(text(result))


def error(result: dict) -> str:
    assert result["isError"] is True
    return text(result)


def notes(client) -> list[str]:
    return [note["text"] for note in value(client.call("list_notes"))]


def test_lists_only_mocked_tools_with_their_schemas(client, service, environment):
    tools = {tool["name"]: tool for tool in client.list_tools()}
    assert list(tools) == ["create_note", "get_note", "list_notes", "echo", "write_then_fail", "write_then_crash"]

    schema = tools["create_note"]["inputSchema"]
    assert tools["create_note"]["description"] == "Write a note"
    assert (schema["type"], schema["required"], list(schema["properties"])) == ("object", ["text"], ["text", "labels"])
    assert schema["properties"]["text"] == {"type": "string", "description": "What it says"}

    over_http = service.get(f"{environment}/")["tools"]
    mocked = {tool["name"]: tool["input_schema"] for tool in over_http if tool["mode"] == "mock"}
    assert {name: tool["inputSchema"] for name, tool in tools.items()} == mocked


def test_a_write_is_seen_by_a_later_read_and_in_the_journal(client, journal):
    args = {"text": "Grüße 🌍", "labels": {"rank": 1.5}}
    created = client.call("create_note", args)
    note = value(created)
    assert note == {"id": note["id"], **args} == created["structuredContent"]
    assert value(client.call("get_note", {"note_id": note["id"]})) == note
    assert [(entry["seq"], entry["tool"], entry["args"]) for entry in journal()] == [
        (1, "create_note", args),
        (2, "get_note", {"note_id": note["id"]}),
    ]


def test_a_tool_error_is_a_result_and_writes_nothing(client, journal):
    assert error(client.call("write_then_fail")) == "the notebook is full"
    assert notes(client) == []
    assert journal()[0]["error"]["code"] == "full"


def test_invalid_arguments_are_a_result_that_names_the_field(client, journal):
    cases = [
        ("text", {}),
        ("text", {"text": 7}),
        ("colour", {"text": "a", "colour": "red"}),
        ("labels", {"text": "a", "labels": '{"a":1}'}),
    ]
    for field, args in cases:
        assert field in error(client.call("create_note", args))
    assert [entry["error"]["code"] for entry in journal()] == ["invalid_arguments"] * len(cases)
    assert notes(client) == []


def test_an_unknown_tool_is_a_result(client, journal):
    assert "shred_note" in error(client.call("shred_note", {}))
    assert [entry["error"]["code"] for entry in journal()] == ["unknown_tool"]


def test_a_result_that_is_no_object_comes_as_text(client):
    for sent in [[1, {"a": None}], [], 42, 0.1, False, None]:
        result = client.call("echo", {"value": sent})
        assert repr(value(result)) == repr(sent)
        assert "structuredContent" not in result
    for sent in ['say "hi"\n', ""]:
        assert text(client.call("echo", {"value": sent})) == sent


def test_a_handler_bug_is_a_protocol_error_and_the_client_goes_on(client, journal):
    with pytest.raises(Refused, match=r"mocks\.star:10\b") as raised:
        client.call("write_then_crash")
    assert (raised.value.code, raised.value.data["code"]) == (INTERNAL_ERROR, "handler_failed")
    assert notes(client) == []
    assert [(entry["seq"], entry["tool"]) for entry in journal()] == [(1, "list_notes")]


def statuses_of_refused(client) -> set[int]:
    with pytest.raises(Refused), client.open():
        pass
    return {post["status"] for post in client.posts}


def test_a_wrong_token_cannot_connect(connection, session):
    assert statuses_of_refused(connection(session["url"], "wrong")) == {401}


def test_another_sessions_token_cannot_connect(connection, service, environment, session):
    other = service.create_session(environment)
    assert statuses_of_refused(connection(session["url"], other["token"])) in ({403}, {404})


def test_a_deleted_session_is_not_found(client, connection, service, session):
    assert notes(client) == []
    service.http.delete(session["url"]).raise_for_status()
    with pytest.raises(Refused):
        client.call("list_notes")
    assert client.posts[-1]["status"] == 404
    assert statuses_of_refused(connection(session["url"], session["token"])) == {404}


def test_the_stable_url_keeps_a_default_session_and_named_ones_apart(connect, service, tmp_path):
    environment = deploy_notes(service, tmp_path)
    headers = {"default": {}, "first": {"Mockyard-Session": "first"}, "second": {"Mockyard-Session": "second"}}
    for name, header in headers.items():
        with connect(environment, service.token, **header) as client:
            value(client.call("create_note", {"text": name}))
    for name, header in headers.items():
        with connect(environment, service.token, **header) as client:
            assert notes(client) == [name]

    entries = service.get(f"{environment}/sessions/first/journal")["entries"]
    assert [(entry["tool"], entry["args"]) for entry in entries] == [
        ("create_note", {"text": "first"}),
        ("list_notes", {}),
    ]


def test_a_record_outlives_the_connection_and_the_service(connect, service, environment, session):
    ways = [
        partial(connect, session["url"], session["token"]),
        partial(connect, environment, service.token),
        partial(connect, environment, service.token, **{"Mockyard-Session": secrets.token_hex(8)}),
    ]
    written = []
    for way in ways:
        with way() as client:
            written.append(value(client.call("create_note", {"text": secrets.token_hex(8)})))
    service.restart()
    for way, note in zip(ways, written, strict=True):
        with way() as client:
            assert value(client.call("get_note", {"note_id": note["id"]})) == note
