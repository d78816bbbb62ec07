"""`Environment` and `Session`, against the real service."""

import asyncio
import http.client
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
import trustme
from loopback import Handler, Server
from service import write_project

from plurai._local_service import serving
from plurai._sim_folder import Project
from plurai.errors import ServiceError, ToolError
from plurai.session import Environment, Session


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    with serving(Project.find(write_project(tmp_path_factory.mktemp("project")))) as (url, token):
        yield Environment(url, token)


@pytest.fixture
def session(environment):
    with environment.open() as session:
        yield session


def value(records):
    return records["counter"]["c"]["value"]


def refusal(action, *args, **kwargs):
    with pytest.raises(ServiceError) as caught:
        action(*args, **kwargs)
    return caught.value.status, caught.value.code


def relay(session, *mishaps, **options):
    """A server in front of the session's. Each mishap, `drop` or a status, befalls one request."""
    service, pending = urlsplit(session.url), list(mishaps)

    class Relay(Handler):
        def do_POST(self):
            self.server.requests.append(self.headers)
            body, mishap = self.rfile.read(int(self.headers["Content-Length"])), pending and pending.pop(0)
            if isinstance(mishap, int):
                return self.answer(mishap, b"<html>", [("Retry-After", 1)])
            connection = http.client.HTTPConnection(service.netloc)
            connection.request("POST", self.path, body, dict(self.headers))
            response = connection.getresponse()
            if mishap != "drop":
                self.answer(response.status, response.read())
            self.close_connection = mishap in ("drop", "hang up")
            connection.close()

    server = Server(Relay, **options)
    server.url = f"{'https' if options else 'http'}://127.0.0.1:{server.port}{service.path}"
    return server


def test_calls_change_the_world_and_are_journalled(session):
    assert [session.call("add", {"amount": 2}), session.call("add", amount=3)] == [2, 5]
    with pytest.raises(ToolError, match=r"^it only goes up$") as caught:
        session.call("add", amount=-1)
    assert caught.value.code == "negative"
    assert [value(session.state()), value(session.state(at=1, type="counter")), value(session.changes())] == [5, 2, 5]
    assert session.changes(at=0) == {}
    assert [entry["args"]["amount"] for entry in session.journal()] == [2, 3, -1]


def test_opens_as_it_is_told_and_deletes_on_exit(environment):
    fault = {"tool": "add", "call": 1, "error": {"code": "timeout", "message": "try again"}}
    now = datetime(2030, 1, 1, tzinfo=timezone.utc)
    with environment.open(
        scenario="ten", id="a:b", context={"plan": "pro"}, now=now, seed=7, faults=[fault]
    ) as session:
        assert session.context == {"user": "u_1", "plan": "pro"}
        assert session.status().items() >= {"id": "a:b", "seed": 7, "now": "2030-01-01T00:00:00Z"}.items()
        with pytest.raises(ToolError, match="try again"):
            session.call("add", amount=1)
        assert session.call("add", amount=1) == 11
    assert refusal(session.state) == (404, "not_found")
    session.close()


def test_its_own_token_only_lists_and_calls(environment, session):
    with Session(session.url, session.token) as agent:
        assert agent.tools() == environment.tools() != []
        assert agent.call("add", amount=1) == 1
        assert agent.context == {}
        assert refusal(agent.state) == (403, "forbidden")
    assert value(session.state()) == 1


def test_a_handlers_bug_is_no_tool_error(session):
    assert refusal(session.call, "broken") == (500, "handler_failed")


@pytest.mark.parametrize("name", ["a/b", "../reset", "a b?c#d", "größe%20"])
def test_escapes_a_tools_name(session, name):
    with pytest.raises(ToolError):
        session.call(name)
    assert session.journal()[0]["tool"] == name


def test_numbers_are_exact_or_refused(session):
    numbers = [2**63 - 1, -(2**63), 2**53 + 1, 0.1 + 0.2, 5e-324, None]
    assert session.call("echo", name=numbers) == numbers
    assert session.call("echo", name=[Decimal("19.99"), Decimal(2**53 + 1)]) == [19.99, 2**53 + 1]
    for number in (float("nan"), Decimal("0.1000000000000000000001")):
        with pytest.raises(ValueError, match=r"JSON compliant|without rounding"):
            session.call("echo", name=number)
    with pytest.raises(ToolError, match=str(2**70 + 1)):
        session.call("echo", name=2**70 + 1)


def test_says_when_arguments_are_too_large(session):
    assert refusal(session.call, "echo", name="x" * 30_000_000) == (413, "too_large")


def test_observes_results_and_errors(session):
    assert session.observe("get_counter", {"id": "d"}, {"id": "d", "value": 4}) == []
    session.observe("get_counter", {"id": "e"}, error=ToolError("gone", "no such counter"))
    assert session.changes() == {"counter": {"d": {"id": "d", "value": 4}}}
    assert session.journal()[1]["error"] == {"code": "gone", "message": "no such counter"}


def test_forks_advances_and_resets(session):
    session.call("add", amount=1)
    session.call("add", amount=1)
    with session.fork(at=1) as fork:
        assert (fork.call("add", amount=10), value(fork.state()), value(session.state())) == (11, 11, 2)
    assert session.advance(timedelta(minutes=1)) == "2027-01-15T09:01:00Z"
    assert session.advance(5) == "2027-01-15T09:01:05Z"
    assert session.advance("3d") == "2027-01-18T09:01:05Z"
    assert session.advance(to="2028-01-01T00:00:00Z") == "2028-01-01T00:00:00Z"
    session.reset()
    assert session.call("add", amount=1) == 1


def test_notices_a_journal_that_has_shrunk(environment, session):
    session.call("add", amount=1)
    Session(session.url, environment.token).reset()
    assert refusal(session.call, "add", amount=1) == (409, "session_lost")


def test_threads_and_tasks_share_a_session_and_its_journal_is_whole(session):
    async def tasks():
        return await asyncio.gather(*(session.acall("add", amount=1) for _ in range(50)))

    with ThreadPoolExecutor(8) as pool:
        results = [*pool.map(lambda _: session.call("add", amount=1), range(1000)), *asyncio.run(tasks())]
    assert sorted(results) == [entry["seq"] for entry in session.journal()] == list(range(1, 1051))


def test_keeps_one_connection_and_sends_a_fresh_key_with_each_call(session):
    with relay(session) as server:
        client = Session(server.url, session.token)
        assert [client.call("add", amount=1) for _ in range(3)] == [1, 2, 3]
    assert server.connections == 1
    assert [headers["Mockyard-Seq"] for headers in server.requests] == ["0", "1", "2"]
    assert len({headers["Idempotency-Key"] for headers in server.requests}) == 3


def test_a_call_that_is_retried_lands_once(session):
    with relay(session, "drop", 503, 429) as server:
        start = time.monotonic()
        assert Session(server.url, session.token).call("add", amount=1) == 1
    assert time.monotonic() - start >= 2
    assert (len(server.requests), len(session.journal())) == (4, 1)


def test_gives_up_in_the_end(session):
    with relay(session, *["drop"] * 10) as server:
        assert refusal(Session(server.url, session.token).call, "add", amount=1) == (None, "unreachable")
    with relay(session, 404) as server:
        assert refusal(Session(server.url, session.token).call, "add", amount=1) == (404, "unexpected_reply")


def test_the_clock_never_moves_twice_and_a_closed_connection_is_not_used(environment, session):
    with relay(session, "hang up", "drop") as server:
        client = Session(server.url, environment.token)
        client.advance(1)
        time.sleep(0.3)
        assert refusal(client.advance, 10) == (None, "unreachable")
    assert session.status()["now"] == "2027-01-15T09:00:11Z"


def test_https_needs_a_trusted_certificate(session, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with relay(session, tls=tls) as server:
        client = Session(server.url, session.token)
        with pytest.raises(ServiceError, match="CERTIFICATE_VERIFY_FAILED"):
            client.call("add", amount=1)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert client.call("add", amount=1) == 1
