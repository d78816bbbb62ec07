"""Three replicas under load, while their processes and stores fail.

MOCKYARD_FAULT_SEED picks the faults' order, their victims and the clients' calls, though not the machine's timing.
MOCKYARD_FAULT_ROUNDS is how many times each fault strikes. `pytest -s` prints what each run did.
"""

import os
import random
from collections import Counter

import pytest

from . import checker
from .clients import load
from .cluster import Cluster
from .history import History
from .redis import DURABLE
from .schedule import Schedule

SEED = int(os.environ.get("MOCKYARD_FAULT_SEED", "1"))
ROUNDS = int(os.environ.get("MOCKYARD_FAULT_ROUNDS", "1"))


@pytest.fixture
def endure(start_replicas, postgres):
    def endure(redis, faults: list[str]) -> History:
        replicas = start_replicas(3, redis.url())
        with load(SEED, replicas) as history:
            schedule = Schedule(random.Random(SEED), history, replicas, postgres, redis)
            schedule.run([getattr(schedule, name) for name in faults], ROUNDS)
        statuses = Counter(attempt.status for call in history.calls for attempt in call.attempts)
        print(
            f"\nseed {SEED}: {len(history.calls)} calls in {len(history.outcomes)} sessions; replies {dict(statuses)}"
        )
        for fault in history.faults:
            down, back = fault.healed - fault.began, fault.watched_until - fault.healed
            print(f"{fault.name}: {down:.1f} s, and everyone was answered within {back:.1f} s more")
        for replica in replicas:
            assert "panicked" not in replica.log
        return history

    return endure


@pytest.fixture
def cluster(start_redis) -> Cluster:
    return Cluster(start_redis, DURABLE | {"min-replicas-to-write": 1}, replicated=True)


def assert_sound(history: History) -> None:
    found = checker.check(history)
    assert not found, "\n".join(map(str, [Counter(violation.kind for violation in found), *found[:20]]))


def test_standalone_redis(endure, start_redis):
    of_replicas = ["kill_replica", "kill_all_replicas", "terminate_replica", "freeze_replica", "kill_workers"]
    assert_sound(endure(start_redis(DURABLE), [*of_replicas, "kill_redis", "stop_postgres"]))


def test_redis_cluster(endure, cluster):
    assert_sound(endure(cluster, ["fail_over", "fail_over_to_stale_replica", "migrate_slot", "kill_replica"]))


def test_without_waiting_the_same_failover_loses_calls(start_replicas, postgres, cluster):
    """The control: the fault is harsh enough, and the checker sharp enough, to show a real loss."""
    replicas = start_replicas(3, cluster.url(), MOCKYARD_REDIS_NO_WAIT="true")
    with load(SEED, replicas) as history:
        schedule = Schedule(random.Random(SEED), history, replicas, postgres, cluster)
        schedule.warm_up()
        schedule.fail_over_to_stale_replica()
    assert "lost" in {violation.kind for violation in checker.check(history)}
