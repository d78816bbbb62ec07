"""The ways to reach Redis that docs/redis.md gives, and what a wrong one says."""

import os
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from newcomer.guide import Guide

from .certificates import Authority
from .cluster import Cluster
from .redis import HOST

ROOT = Path(__file__).resolve().parents[2]
# Each of its parts is searched for in what the service prints.
PASSWORD = "tangerine@/,:%walrus"


@pytest.fixture
def valkey() -> Path:
    program = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "tools-valkey/bin/valkey-server"
    return program if program.exists() else pytest.skip(f"there is no {program}; tests/run gets it with micromamba")


@pytest.fixture
def assert_serves(start_replicas):
    def assert_serves(url: str, nodes: list, **variables: str) -> None:
        first, second = start_replicas(2, url, **variables)
        mock = first.deploy()
        # Until every node has had a session.
        for _ in range(60):
            session = first.open(mock)
            assert [replica.add(session).ok()["result"]["total"] for replica in (first, second, first)] == [1, 2, 3]
            fork = second.send("POST", f"{session}/fork", {"at": 2}).ok()["id"]
            assert first.add(f"{mock}/sessions/{fork}").ok()["seq"] == 3
            assert len(second.send("GET", f"{session}/journal").ok()["entries"]) == 3
            second.send("POST", f"{session}/reset", {}).ok()
            assert first.add(session).ok()["seq"] == 1
            second.send("DELETE", session).ok()
            assert first.add(session).status == 404
            if all(node.send("DBSIZE") for node in nodes):
                break
        assert all(node.send("DBSIZE") for node in nodes)
        assert [replica.add(mock).ok()["seq"] for replica in (first, second)] == [1, 2]
        assert_keeps_secret(first.log + second.log)

    return assert_serves


def assert_keeps_secret(printed: str) -> None:
    assert not re.search("tangerine|walrus", printed), printed


def restrict(nodes: list) -> None:
    rules = re.search(r"A restricted user needs `(.+?)`", (ROOT / "docs/redis.md").read_text())[1].split()
    for node in nodes:
        node.send("ACL", "SETUSER", "limited", "on", f">{PASSWORD}", *rules)


def documented_url(scheme: str, nodes: dict) -> str:
    """`nodes` has a server for each of its hosts."""
    filled_in = {f"{name}:6379": f"{HOST}:{node.port}" for name, node in nodes.items()}
    filled_in |= {"user:": "limited:", ":password@": f":{quote(PASSWORD, safe='')}@"}
    with Guide("docs/redis.md") as guide:
        return re.search(rf"^MOCKYARD_REDIS_URL=({scheme}://\S+)", guide.block("REDIS_URL", filled_in), re.M)[1]


def test_password(start_redis, assert_serves):
    redis = start_redis(password=PASSWORD)
    assert_serves(documented_url("redis", {"redis.internal": redis}), [redis])


def test_tls_with_a_private_ca_and_a_client_certificate(start_redis, assert_serves, authority):
    redis = start_redis(tls=authority)
    assert_serves(redis.url(), [redis], **authority.variables)


def test_restricted_user(start_redis, assert_serves):
    redis = start_redis(password="administrator")
    restrict([redis])
    assert_serves(redis.url("limited", PASSWORD), [redis])
    assert redis.send("ACL", "LOG") == []


def test_restricted_user_in_a_cluster_over_tls(start_redis, assert_serves, authority):
    cluster = Cluster(start_redis, password="administrator", tls=authority)
    restrict(cluster.nodes)
    url = documented_url("rediss", {"node-1": cluster.nodes[0], "node-2": cluster.nodes[1]})
    assert_serves(url, cluster.nodes, **authority.variables)
    assert [node.send("ACL", "LOG") for node in cluster.nodes] == [[], [], []]


def test_cluster_over_tls_with_a_password_from_one_url(start_redis, assert_serves, authority):
    cluster = Cluster(start_redis, password=PASSWORD, tls=authority)
    assert_serves(cluster.nodes[0].url(), cluster.nodes, **authority.variables)


def test_valkey(start_redis, assert_serves, valkey):
    server = start_redis(password=PASSWORD, program=valkey)
    assert "valkey_version" in server.info()
    assert_serves(server.url(), [server])


def test_valkey_cluster_whose_first_url_is_down(start_redis, assert_serves, valkey):
    cluster, down = Cluster(start_redis, program=valkey), start_redis(program=valkey)
    down.kill()
    assert_serves(f"{down.url()},{cluster.url()}", cluster.nodes)


@pytest.mark.parametrize("given", [PASSWORD, ""], ids=["wrong", "missing"])
def test_a_bad_password_stops_the_start(start_redis, new_replica, given):
    printed = new_replica(start_redis(password="another").url(password=given)).refusal()
    assert re.search("(?i)redis.*(password|authenticat)", printed), printed
    assert_keeps_secret(printed)


def test_an_untrusted_certificate_stops_the_start(start_redis, new_replica, authority, tmp_path):
    variables = authority.variables | {"MOCKYARD_REDIS_CA_FILE": str(Authority(tmp_path).ca)}
    printed = new_replica(start_redis(password=PASSWORD, tls=authority).url(), **variables).refusal()
    assert re.search("(?i)redis.*certificate", printed), printed
    assert_keeps_secret(printed)


def test_a_malformed_url_is_not_echoed(new_replica):
    printed = new_replica(f"redis://:{quote(PASSWORD, safe='')}@127.0.0.1:port").refusal()
    assert re.search("(?i)redis", printed), printed
    assert_keeps_secret(printed)
