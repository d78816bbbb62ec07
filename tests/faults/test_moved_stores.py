"""A store whose old connections lead nowhere, while new ones work: a failover behind one address."""

import os
import select
import signal
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from .processes import HOST, wait_until


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection((HOST, self.server.target)) as far:
            while True:
                for source in select.select([self.request, far], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    (self.request if source is far else far).sendall(data)


@pytest.fixture
def address():
    """Each new connection goes to the port in `target`."""
    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fate", ["demoted", "frozen"])
def test_the_service_follows_a_redis_primary(start_redis, start_replicas, address, fate):
    old, new = start_redis({"repl-diskless-sync-delay": 0}), start_redis({"repl-diskless-sync-delay": 0})
    new.send("REPLICAOF", HOST, old.port)
    wait_until(lambda: "state=online" in old.info().get("slave0", ""), "replication")
    address.target = old.port
    (replica,) = start_replicas(1, f"redis://{HOST}:{address.server_address[1]}")
    session = replica.open(replica.deploy())
    replica.add(session).ok()

    new.send("REPLICAOF", "NO", "ONE")
    address.target = new.port
    if fate == "demoted":
        old.send("REPLICAOF", HOST, new.port)
    else:
        old.freeze()
    wait_until(lambda: replica.add(session, {"Idempotency-Key": "second"}).status == 200, "an answer")
    assert replica.add(session).ok()["result"]["total"] == 3
    assert replica.is_ready()


def test_frozen_database_connections_are_given_up(start_redis, start_replicas, postgres):
    (replica,) = start_replicas(1, start_redis().url())
    mock = replica.deploy()
    with ThreadPoolExecutor(16) as clients:

        def open_many():
            return list(clients.map(lambda _: replica.send("POST", f"{mock}/sessions", {}).status, range(16)))

        for _ in range(5):
            open_many()
        frozen = [child for child in postgres.children() if HOST in Path(f"/proc/{child}/cmdline").read_text()]
        try:
            for child in frozen:
                os.kill(child, signal.SIGSTOP)
            assert 503 in open_many()
            wait_until(lambda: set(open_many()) == {201}, "new connections")
        finally:
            for child in frozen:
                os.kill(child, signal.SIGCONT)
