"""Clients that call random replicas, and write down all that they see."""

import itertools
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from .history import Attempt, Call, History, Outcome
from .replica import Replica

CLIENTS, SHARED_SESSIONS, CALLS_IN_OWN_SESSION = 8, 4, 15
# Shorter than an outage, so that a retry can race the attempt that it gave up on.
TIMEOUTS = [0.02, 0.3, 5, 5, 5, 5]


class Client:
    def __init__(self, number: int, seed: int, replicas: list[Replica], mock: str, history: History):
        self.number, self.replicas, self.mock, self.history = number, replicas, mock, history
        self.rng = random.Random(f"{seed}/{number}")
        # `Mockyard-Seq` helps a replica see that it is behind, so half of the clients give no such help.
        self.sends_seq = number % 2 == 0
        self.seen: dict[str, int] = {}

    def run(self, stop: threading.Event) -> None:
        for count in itertools.count():
            if stop.wait(self.rng.uniform(0, 0.02)):
                return
            if self.rng.random() < 0.6:
                session = self.rng.choice(self.history.shared_sessions)
            else:
                session = f"own-{self.number}-{count // CALLS_IN_OWN_SESSION}"
            self._make(self._new_call(session, f"{self.number}.{count}"), stop)

    def _new_call(self, session: str, tag: str) -> Call:
        add, append = {"amount": self.rng.randrange(1, 1000)}, {"work": self.rng.choice([0, 0, 3000])}
        tool, args = self.rng.choices([("add", add), ("append", append), ("read", {})], [2, 2, 1])[0]
        return Call(self.number, session, tool, args | {"tag": tag}, f"key-{tag}" if self.rng.random() < 0.8 else None)

    def _make(self, call: Call, stop: threading.Event) -> None:
        attempt = self._attempt(call)
        while call.key and (attempt.status in (None, 503) or attempt.is_handler_failure) and not stop.wait(0.05):
            attempt = self._attempt(call)
        # As if the reply had gone missing.
        if call.key and self.rng.random() < 0.1:
            self._attempt(call)
        self.history.calls.append(call)

    def _attempt(self, call: Call) -> Attempt:
        headers = {"Idempotency-Key": call.key} if call.key else {}
        if self.sends_seq:
            headers["Mockyard-Seq"] = str(self.seen.get(call.session, 0))
        if call.session in self.history.shared_sessions:
            path = f"{self.mock}/sessions/{call.session}"
        else:
            # Made on first use, so sessions are also opened amid the faults.
            path, headers["Mockyard-Session"] = self.mock, call.session
        number, timeout = self.rng.randrange(len(self.replicas)), self.rng.choice(TIMEOUTS)
        sent, status, body = time.monotonic(), None, None
        with suppress(OSError):
            reply = self.replicas[number].send("POST", f"{path}/tools/{call.tool}", call.args, headers, timeout)
            status, body = reply.status, reply.body
        call.attempts.append(Attempt(number, sent, time.monotonic(), status, body))
        if status == 200:
            self.seen[call.session] = body["seq"]
        return call.attempts[-1]


@contextmanager
def load(seed: int, replicas: list[Replica]) -> Iterator[History]:
    """Keeps the clients calling until the block ends, and then reads their sessions into the history."""
    mock, stop = replicas[0].deploy(), threading.Event()
    history = History(CLIENTS, len(replicas), [f"shared-{number}" for number in range(SHARED_SESSIONS)])
    for session in history.shared_sessions:
        replicas[-1].send("POST", f"{mock}/sessions", {"id": session}).ok()
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(Client(number, seed, replicas, mock, history).run, stop) for number in range(CLIENTS)]
        try:
            yield history
        finally:
            stop.set()
        for client in running:
            client.result()
    for session in {call.session for call in history.calls}:
        if outcome := _outcome(replicas, f"{mock}/sessions/{session}"):
            history.outcomes[session] = outcome


def _outcome(replicas: list[Replica], path: str) -> Outcome | None:
    journal, after = [], 0
    while after is not None:
        reply = replicas[0].settled("GET", f"{path}/journal?after={after}")
        if reply.code in ("not_found", "session_lost"):
            return None
        journal, after = journal + reply.ok()["entries"], reply.body["next"]
    states = [replica.settled("GET", f"{path}/state").ok() for replica in replicas]
    # A call that its client gave up on may have landed meanwhile.
    if replicas[0].settled("GET", f"{path}/journal?after={len(journal)}").ok()["entries"]:
        return _outcome(replicas, path)
    return Outcome(journal, states)
