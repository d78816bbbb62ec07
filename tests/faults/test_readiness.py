"""`/readyz` and calls, while a store is down, frozen, full or set to evict."""

import re
import time

import pytest

from .cluster import Cluster
from .processes import wait_until
from .redis import DURABLE
from .replica import Replica

# The documented 2 s, and one more for a busy machine.
PROBE_SECONDS = 3


def assert_unready(replica: Replica, cause: str) -> None:
    began = time.monotonic()
    reply = replica.send("GET", "/readyz")
    assert time.monotonic() - began < PROBE_SECONDS
    assert reply.status == 503
    assert re.search(cause, str(reply.body), re.IGNORECASE), reply
    assert replica.send("GET", "/healthz").status == 200


@pytest.mark.parametrize(("fail", "heal"), [("kill", "start"), ("freeze", "thaw")])
@pytest.mark.parametrize("store", ["redis", "database"])
def test_a_store_fails_and_comes_back(start_redis, start_replicas, postgres, store, fail, heal):
    redis = start_redis(DURABLE)
    (replica,) = start_replicas(1, redis.url())
    session = replica.open(replica.deploy())
    replica.add(session).ok()

    server = redis if store == "redis" else postgres
    getattr(server, fail)()
    assert_unready(replica, store)
    getattr(server, heal)()
    wait_until(replica.is_ready, "readiness")
    assert replica.add(session).ok()["result"]["total"] == 2


def test_every_primary_of_a_cluster_counts(start_redis, start_replicas):
    # The other primaries go on taking writes, so only asking this one can tell.
    cluster = Cluster(start_redis, {"cluster-require-full-coverage": "no"})
    (replica,) = start_replicas(1, cluster.nodes[0].url())
    for node in cluster.nodes:
        node.send("CONFIG", "SET", "min-replicas-to-write", 1)
        assert_unready(replica, "redis")
        node.send("CONFIG", "SET", "min-replicas-to-write", 0)
        wait_until(replica.is_ready, "readiness")
    cluster.nodes[2].send("CONFIG", "SET", "maxmemory-policy", "volatile-ttl")
    assert_unready(replica, "noeviction")


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_an_eviction_policy_stops_the_start(start_redis, new_replica, policy):
    printed = new_replica(start_redis({"maxmemory-policy": policy}).url()).refusal()
    assert policy in printed
    assert "noeviction" in printed


def test_an_eviction_policy_set_later_fails_readiness(start_redis, start_replicas):
    redis = start_redis()
    (replica,) = start_replicas(1, redis.url())
    redis.send("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    assert_unready(replica, "noeviction")
    redis.send("CONFIG", "SET", "maxmemory-policy", "noeviction")
    assert replica.is_ready()


def test_a_full_redis_refuses_calls_and_loses_none(start_redis, start_replicas):
    redis = start_redis()
    (replica,) = start_replicas(1, redis.url())
    mock = replica.deploy()
    session = replica.open(mock)
    replica.add(session).ok()

    redis.send("CONFIG", "SET", "maxmemory", 1)
    for path, body in [(f"{session}/tools/add", {"tag": "refused", "amount": 100}), (f"{mock}/sessions", {})]:
        reply = replica.send("POST", path, body)
        assert (reply.status, reply.code) == (503, "unavailable")
        assert reply.retry_after
    assert_unready(replica, "redis")

    redis.send("CONFIG", "SET", "maxmemory", 0)
    assert replica.add(session).ok() == {"seq": 2, "result": {"total": 2, "lines": 0, "tag": "one"}}
