"""The faults. Each method breaks something, and returns once it is running again."""

import random
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from . import checker
from .cluster import Cluster
from .history import Fault, History
from .postgres import Postgres
from .processes import PATIENCE, wait_until
from .redis import Redis
from .replica import Replica

# More than the kernel buffers for one connection.
BALLAST = 16 << 20


@dataclass
class Schedule:
    rng: random.Random
    history: History
    replicas: list[Replica]
    postgres: Postgres
    redis: Redis | Cluster

    def warm_up(self) -> None:
        wait_until(lambda: not checker.idle(self.history, 0), "the first calls")

    def run(self, faults: list[Callable[[], None]], rounds: int) -> None:
        """Stops early at a stall, which the checker then reports."""
        self.warm_up()
        for fault in [fault for _ in range(rounds) for fault in self.rng.sample(faults, len(faults))]:
            began = time.monotonic()
            fault()
            healed = time.monotonic()
            self._pause()
            with suppress(AssertionError):
                wait_until(lambda since=healed: not checker.idle(self.history, since), "progress")
            self.history.faults.append(Fault(fault.__name__, began, healed, time.monotonic()))
            if checker.idle(self.history, healed):
                return

    def _pause(self) -> None:
        time.sleep(self.rng.uniform(0.1, 0.4))

    def _crash(self, *servers: Replica | Redis | Postgres) -> None:
        for server in servers:
            server.kill()
        self._pause()
        for server in servers:
            server.start()

    def kill_replica(self) -> None:
        self._crash(self.rng.choice(self.replicas))

    def kill_all_replicas(self) -> None:
        self._crash(*self.replicas)

    def terminate_replica(self) -> None:
        replica = self.rng.choice(self.replicas)
        replica.process.terminate()
        assert replica.process.wait(PATIENCE) == 0, replica.log[-3000:]
        replica.start()

    def freeze_replica(self) -> None:
        """It wakes with calls in hand that have since been retried elsewhere."""
        replica = self.rng.choice(self.replicas)
        replica.freeze()
        time.sleep(0.6)
        replica.thaw()

    def kill_workers(self) -> None:
        for replica in self.replicas:
            # Frozen first, so that some die with a call in hand.
            wait_until(lambda replica=replica: replica.signal_children(signal.SIGSTOP), "a worker")
            time.sleep(0.1)
            replica.signal_children(signal.SIGKILL)

    def kill_redis(self) -> None:
        self._crash(self.redis)

    def stop_postgres(self) -> None:
        self._crash(self.postgres)

    def _busy_slot(self) -> tuple[Redis, int]:
        return self.redis.locate(self.rng.choice(self.history.shared_sessions))

    def migrate_slot(self) -> None:
        source, slot = self._busy_slot()
        target = self.rng.choice([node for node in self.redis.primaries() if node is not source])
        self.redis.migrate(slot, source, target, pause=0.2)

    def fail_over(self) -> None:
        primary, _ = self._busy_slot()
        heir = self.redis.replica_of(primary)
        primary.kill()
        self._promote(heir, primary)

    def fail_over_to_stale_replica(self) -> None:
        primary, slot = self._busy_slot()
        heir = self.redis.replica_of(primary)
        (key,) = primary.send("CLUSTER", "GETKEYSINSLOT", slot, 1)
        ballast = f"ballast{key}" if "{" in key else f"ballast{{{key}}}"
        # A frozen process still gets what its socket has buffered. Writes behind the ballast never leave the primary.
        # Frozen any sooner, it would hold up every client before the ballast was in place.
        primary.send("SET", ballast, "x" * BALLAST, "PX", 1, just_before=heir.freeze)
        clogged = int(primary.info()["master_repl_offset"])
        # More than the ballast's expiry and a few pings come to.
        wait_until(lambda: int(primary.info()["master_repl_offset"]) > clogged + 400, "calls behind the ballast")
        self._pause()
        primary.kill()
        heir.thaw()
        assert self._promote(heir, primary) <= clogged, "the replica got past the ballast, so nothing was at risk"

    def _promote(self, heir: Redis, dead: Redis) -> int:
        """Returns how much of the dead primary's stream its heir had."""
        wait_until(lambda: heir.info()["role"] == "master", "the replica to be promoted")
        offset = int(heir.info()["second_repl_offset"])
        dead.start()
        self.redis.wait_until_whole()
        return offset
