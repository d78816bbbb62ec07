"""A Redis Cluster of three primaries, each with a replica or none."""

import itertools
import time
from collections.abc import Callable

from .processes import HOST, free_port, wait_until
from .redis import Redis

SLOTS, PRIMARIES = 16_384, 3
CONFIG = {
    "cluster-enabled": "yes",
    "cluster-node-timeout": 1000,
    # With so short a timeout, a replica would otherwise soon think itself too stale to take over.
    "cluster-replica-validity-factor": 0,
    "cluster-allow-replica-migration": "no",
    "repl-diskless-sync-delay": 0,
}


class Cluster:
    def __init__(self, start: Callable[..., Redis], config: dict | None = None, replicated: bool = False, **options):
        config = CONFIG | (config or {})
        count = PRIMARIES * (2 if replicated else 1)
        self.nodes = [start(config | {"cluster-port": free_port()}, **options) for _ in range(count)]
        primaries, replicas = self.nodes[:PRIMARIES], self.nodes[PRIMARIES:]
        for number, node in enumerate(self.nodes):
            node.send("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(primaries):
            node.send("CLUSTER", "ADDSLOTSRANGE", SLOTS * number // PRIMARIES, SLOTS * (number + 1) // PRIMARIES - 1)
        for node, other in itertools.combinations(self.nodes, 2):
            node.send("CLUSTER", "MEET", HOST, other.port, other.config["cluster-port"])
        for replica, primary in zip(replicas, primaries, strict=False):
            wait_until(lambda r=replica, p=primary: r.send("CLUSTER", "REPLICATE", _id(p)), "the nodes to meet")
        self.wait_until_whole()

    def url(self, *credentials: str) -> str:
        return ",".join(node.url(*credentials) for node in self.nodes[:2])

    def wait_until_whole(self) -> None:
        wait_until(lambda: all(map(self._is_settled, self.nodes)), "the cluster to be whole")

    def _is_settled(self, node: Redis) -> bool:
        flags = [line.split()[2].removeprefix("myself,") for line in node.send("CLUSTER", "NODES").splitlines()]
        if sorted(flags) != ["master"] * PRIMARIES + ["slave"] * (len(self.nodes) - PRIMARIES):
            return False
        info = node.info()
        if info["role"] == "master":
            is_linked = len(self.nodes) == PRIMARIES or "state=online" in info.get("slave0", "")
        else:
            is_linked = info["master_link_status"] == "up"
        return is_linked and node.info("CLUSTER", "INFO")["cluster_state"] == "ok"

    def primaries(self) -> list[Redis]:
        return [node for node in self.nodes if node.info()["role"] == "master"]

    def replica_of(self, primary: Redis) -> Redis:
        return next(node for node in self.nodes if node.info().get("master_port") == str(primary.port))

    def locate(self, session: str) -> tuple[Redis, int]:
        """The primary and the slot that hold a session."""
        for node in self.primaries():
            for key in node.send("KEYS", f"*{session}*"):
                return node, node.send("CLUSTER", "KEYSLOT", key)
        raise AssertionError(f"no primary has a key that names {session}")

    def migrate(self, slot: int, source: Redis, target: Redis, pause: float) -> None:
        """Pauses at each step, so that calls meet the slot half moved."""
        target.send("CLUSTER", "SETSLOT", slot, "IMPORTING", _id(source))
        source.send("CLUSTER", "SETSLOT", slot, "MIGRATING", _id(target))
        time.sleep(pause)
        while keys := source.send("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.send("MIGRATE", HOST, target.port, keys[0], 0, 5000)
            time.sleep(pause)
        for node in [target, *(node for node in self.primaries() if node is not target)]:
            node.send("CLUSTER", "SETSLOT", slot, "NODE", _id(target))


def _id(node: Redis) -> str:
    return node.send("CLUSTER", "MYID")
