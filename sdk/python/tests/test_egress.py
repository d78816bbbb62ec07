"""The egress guard. It cannot be undone, so each test has a process of its own."""

import json
import socket
import ssl
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from loopback import Server, untouched, without_proxies

from plurai.harness.egress.hosts import AllowList, Destination

CLIENTS = ["urllib", "requests", "httpx", "async_httpx", "aiohttp", "uvloop", "thread"]
# Too long for a DNS query, so none could be made even if the guard were broken.
UNASKABLE = "a." * 200 + "test"


def guarded(allowed, code, **variables):
    script = [sys.executable, Path(__file__).with_name("guarded.py"), json.dumps(allowed)]
    code = "import socket\n" + textwrap.dedent(code)
    done = subprocess.run([*script, code], env=without_proxies() | variables, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return SimpleNamespace(**json.loads(done.stdout))


def fetch(client, allowed, urls, **variables):
    return guarded(allowed, f"result = [outcome(with_{client}, url) for url in {urls}]", **variables)


def blocked(subject):
    return f"Mockyard blocked a connection to {subject}"


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_only_the_allowed_name_on_its_port(client, server):
    with untouched() as (_, other):
        refused = [f"prod.test:{server.port}", f"model.test:{other}", f"127.0.0.1:{other}"]
        urls = [f"http://{host}/" for host in [f"model.test:{server.port}", *refused]]
        ran = fetch(client, [["model.test", server.port]], urls)
    assert ran.result == ["ok", *map(blocked, refused)]
    assert ran.reports == refused
    assert [name for name in ran.resolved if name.endswith(".test")] == ["model.test"]
    assert server.connections == 1


@pytest.mark.parametrize(("allowed", "used"), [("localhost", "127.0.0.1"), ("127.0.0.1", "localhost")])
def test_localhost_and_its_address_are_one_host(allowed, used, server):
    with untouched() as (_, other):
        ran = fetch("urllib", [[allowed, server.port]], [f"http://{used}:{port}/" for port in (server.port, other)])
    assert (ran.result[0], ran.reports) == ("ok", [f"{used}:{other}"])


@pytest.mark.parametrize(
    ("rule", "host", "port", "is_covered"),
    [
        (("*.example.test", None), b"A.B.Example.test.", 1, True),
        (("*.example.test", None), "example.test", 1, False),
        (("*.example.test", None), "badexample.test", 1, False),
        (("example.test", 443), "example.test", "443", True),
        (("example.test", 443), "example.test", 80, False),
        (("example.test", 443), "example.test", None, True),
        (("xn--bcher-kva.test", None), "bücher.test", 1, True),
        (("192.0.2.1", 1), "::ffff:192.0.2.1", 1, True),
        (("2001:db8::1", 1), "2001:DB8:0::1", 1, True),
        (("localhost", 1), "::1", 1, True),
        (("localhost", 1), "127.0.0.2", 1, False),
        (("*.0.2.1", None), "192.0.2.1", 1, False),
    ],
)
def test_matches_any_spelling_of_a_host(rule, host, port, is_covered):
    assert AllowList([rule]).covers(Destination.of(host, port)) is is_covered


def test_guards_each_way_to_connect_or_send():
    with untouched() as tcp, untouched(kind=socket.SOCK_DGRAM) as udp:
        ran = guarded(
            [],
            f"""
            datagrams = socket.socket(type=socket.SOCK_DGRAM)
            result = [
                outcome(socket.socket().connect, {tcp}),
                outcome(socket.socket().connect_ex, {tcp}),
                outcome(_socket.socket().connect, {tcp}),
                outcome(asyncio.run, asyncio.open_connection(*{tcp})),
                outcome(datagrams.sendto, b"x", {udp}),
                outcome(datagrams.sendmsg, [b"x"], [], 0, {udp}),
            ]
            """,
        )
    assert ran.reports == [f"127.0.0.1:{port}" for port in [tcp[1]] * 4 + [udp[1]] * 2]
    assert ran.result == list(map(blocked, ran.reports))


def test_refuses_a_name_before_resolving_it():
    ran = guarded(
        [],
        f"""
        name, datagrams = {UNASKABLE!r}, socket.socket(type=socket.SOCK_DGRAM)
        for lookup in (socket.gethostbyname, socket.gethostbyname_ex, socket.gethostbyaddr):
            outcome(lookup, name)
        outcome(socket.socket().connect, (name, 1))
        outcome(socket.socket().connect_ex, (name, 2))
        outcome(datagrams.sendto, b"x", 0, (name, 3))
        outcome(datagrams.sendmsg, [b"x"], [], 0, (name, 4))
        outcome(resolve, name, 5)
        """,
    )
    assert ran.reports == [UNASKABLE] * 3 + [f"{UNASKABLE}:{port}" for port in range(1, 6)]


def test_the_agent_reaches_its_own_server_until_that_closes():
    ran = guarded(
        [],
        """
        import ssl
        own = socket.create_server(("localhost", 0))
        address = own.getsockname()
        socket.create_connection(("localhost", address[1]))
        own = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).wrap_socket(own, server_side=True)
        socket.create_connection(address)
        assert not reports
        own.close()
        outcome(socket.create_connection, address)
        result = address[1]
        """,
    )
    assert ran.reports == [f"127.0.0.1:{ran.result}"]


def test_blocks_a_unix_socket_unless_it_is_the_agents_own():
    with tempfile.TemporaryDirectory() as folder, untouched(socket.AF_UNIX, address=f"{folder}/database") as path:
        ran = guarded(
            [],
            f"""
            import multiprocessing
            left, right = socket.socketpair()
            left.sendmsg([b"paired"])
            own = socket.create_server("{folder}/own", family=socket.AF_UNIX)
            socket.socket(socket.AF_UNIX).connect("{folder}/own")
            with multiprocessing.get_context("forkserver").Manager() as manager:
                shared = list(manager.list([1]))
            result = [right.recv(10).decode(), shared, outcome(socket.socket(socket.AF_UNIX).connect, {path!r})]
            """,
        )
    assert (ran.result, ran.reports) == (["paired", [1], blocked(path)], [path])


@pytest.mark.parametrize("client", CLIENTS[:-1])
def test_a_proxy_leads_to_allowed_hosts_only(client, tmp_path):
    authority, tls, trusted = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), str(tmp_path / "ca.pem")
    authority.issue_cert("model.test").configure_cert(tls)
    authority.cert_pem.write_to_path(trusted)
    with Server(tunnel_tls=tls) as proxy:
        url = f"http://user:secret@proxy.test:{proxy.port}"
        urls = ["https://model.test/", "http://model.test/", "https://prod.test/", "http://prod.test/"]
        variables = {"HTTPS_PROXY": url, "http_proxy": url, "SSL_CERT_FILE": trusted, "REQUESTS_CA_BUNDLE": trusted}
        ran = fetch(client, [["model.test", None]], urls, **variables)
    assert [result == "ok" for result in ran.result] == [True, True, False, False]
    assert set(ran.reports) == {"prod.test:443", "prod.test:80"}
    assert proxy.requests == ["CONNECT model.test:443", "GET /", "GET http://model.test/"]


def test_checks_each_request_on_a_connection_to_a_proxy_that_the_agent_set_itself(server):
    ran = guarded(
        [["model.test", 80], ["localhost", server.port]],
        f"""
        import os, requests
        os.environ["HTTP_PROXY"] = "127.0.0.1:{server.port}"
        get = requests.Session().get
        result = [get("http://model.test/").text, outcome(get, "http://prod.test/")]
        """,
    )
    assert ran.result == ["ok", blocked("prod.test:80")]
    assert (server.connections, server.requests) == (1, ["GET http://model.test/"])


def test_a_proxy_is_not_itself_allowed(server):
    proxy = f"127.0.0.1:{server.port}"
    ran = fetch("urllib", [], [f"http://{proxy}/"], HTTPS_PROXY=f"http://{proxy}")
    assert (ran.reports, server.requests) == ([proxy], [])


def test_blocks_a_proxy_whose_requests_cannot_be_read():
    with untouched() as (host, port):
        ran = fetch("requests", [["model.test", 443]], ["https://model.test/"], HTTPS_PROXY=f"https://{host}:{port}")
    assert ran.reports == [f"{host}:{port}"]
