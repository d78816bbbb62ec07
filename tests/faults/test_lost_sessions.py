"""When Redis forgets, no world is silently older or new. No call here sends `Mockyard-Seq` unless it says so."""

import time

import pytest

LOST = (409, "session_lost")
# Replicas note how far sessions have got ten times a second.
NOTED = 0.6


def verdict(reply) -> tuple:
    return reply.status, reply.code


@pytest.mark.parametrize("asked", ["writer", "warm", "fresh"])
def test_a_restart_from_an_older_snapshot(start_redis, start_replicas, asked):
    redis = start_redis()
    writer, warm = start_replicas(2, redis.url())
    mock = writer.deploy()
    rewound, deleted, untouched = sessions = [writer.open(mock) for _ in range(3)]
    for session in sessions:
        # The warm replica's copy is then just what the snapshot has, so only the notes can tell it of the loss.
        warm.add(session).ok()
    redis.send("SAVE")
    unsaved = writer.open(mock)
    for session in (rewound, deleted, unsaved):
        writer.add(session).ok()
    time.sleep(NOTED)
    redis.kill()
    redis.start()
    if asked == "fresh":
        writer.kill()
        warm.kill()
        (replica,) = replicas = start_replicas(1, redis.url())
    else:
        replica, _ = replicas = [writer, warm] if asked == "writer" else [warm, writer]

    for each in replicas:
        assert verdict(each.add(rewound)) == LOST
        assert verdict(each.settled("GET", f"{deleted}/state")) == LOST
        assert verdict(each.add(unsaved)) == (404, "not_found")
    assert replica.add(untouched).ok()["result"]["total"] == 2

    replica.send("POST", f"{rewound}/reset", {}).ok()
    replica.send("DELETE", deleted).ok()
    for count, each in enumerate(replicas, 1):
        assert each.add(rewound).ok()["result"]["total"] == count
        assert verdict(each.add(deleted)) == (404, "not_found")


def test_mockyard_seq_shows_a_loss_that_was_never_noted(start_redis, start_replicas):
    redis = start_redis()
    writer, other = start_replicas(2, redis.url())
    session = writer.open(writer.deploy())
    redis.send("SAVE")
    seq = writer.add(session).ok()["seq"]
    writer.kill()
    redis.kill()
    redis.start()
    assert verdict(other.add(session, {"Mockyard-Seq": str(seq)})) == LOST


@pytest.mark.parametrize("name", ["named", "~default"])
def test_flushall_does_not_restart_a_session_at_the_stable_url(start_redis, start_replicas, name):
    redis = start_redis()
    writer, other = start_replicas(2, redis.url())
    mock, headers = writer.deploy(), {} if name == "~default" else {"Mockyard-Session": name}
    opened = writer.open(mock)
    writer.add(opened).ok()
    assert [writer.add(mock, headers).ok()["seq"] for _ in range(2)] == [1, 2]
    time.sleep(NOTED)
    redis.send("FLUSHALL")

    for replica in (other, writer, other):
        assert verdict(replica.add(mock, headers)) == LOST
        assert verdict(replica.add(opened)) == (404, "not_found")
    assert other.add(mock, {"Mockyard-Session": "never-used"}).ok()["seq"] == 1

    other.send("DELETE", f"{mock}/sessions/{name}").ok()
    assert [replica.add(mock, headers).ok()["result"]["total"] for replica in (writer, other)] == [1, 2]
