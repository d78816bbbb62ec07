"""The checker passes a sound history, and names what is wrong with each doctored one."""

import pytest

from .checker import KILLS_WORKERS, check
from .history import Attempt, Call, Fault, History, Outcome

FAILED = {"error": {"code": "handler_failed"}}


@pytest.fixture
def history() -> History:
    """`a` is retried; `b` and `c` overlap; `d` lands with no reply; `e` fails with its worker; `f` never arrives."""

    def book(total: int, lines: int) -> dict:
        return {"total": total, "lines": lines}

    def write(kind: str, id: str, record: dict) -> dict:
        return {"type": kind, "id": id, "record": record}

    def answer(replica: int, sent: float, ended: float, seq: int) -> Attempt:
        return Attempt(replica, sent, ended, 200, {"seq": seq, "result": dict(journal[seq - 1]["result"])})

    steps = [
        ("add", {"tag": "a", "amount": 5}, book(5, 0), [write("book", "main", book(5, 0))]),
        ("read", {"tag": "c"}, book(5, 0), []),
        ("read", {"tag": "b"}, book(5, 0), []),
        ("append", {"tag": "d"}, book(5, 1), [write("book", "main", book(5, 1)), write("line", "1", {"tag": "d"})]),
    ]
    journal = [
        {"seq": seq, "tool": tool, "args": args, "result": result | {"tag": args["tag"]}, "writes": writes}
        for seq, (tool, args, result, writes) in enumerate(steps, 1)
    ]
    journal[0]["idempotency_key"] = "k"
    calls = [
        Call(0, "s", "add", {"tag": "a", "amount": 5}, "k", [Attempt(0, 0, 1, 503), answer(1, 1, 2, 1)]),
        Call(0, "s", "read", {"tag": "b"}, None, [answer(0, 5, 7, 3)]),
        Call(1, "s", "read", {"tag": "c"}, None, [answer(1, 6, 8, 2)]),
        Call(0, "s", "append", {"tag": "d"}, None, [Attempt(0, 9, 10, None)]),
        Call(1, "s", "read", {"tag": "e"}, None, [Attempt(0, 3, 4, 500, FAILED)]),
        Call(1, "s", "read", {"tag": "f"}, None, [Attempt(0, 9, 10, None)]),
    ]
    states = [{"seq": 4, "records": {"book": {"main": book(5, 1)}, "line": {"1": {"tag": "d"}}}} for _ in range(2)]
    return History(2, 2, ["s"], calls, [Fault(KILLS_WORKERS, 3, 4, 9)], {"s": Outcome(journal, states)})


def journal(history: History) -> list[dict]:
    return history.outcomes["s"].journal


def land(history: History, tag: str) -> None:
    """Journals one more read, correct in itself."""
    entry = {"seq": 5, "tool": "read", "args": {"tag": tag}, "result": {"total": 5, "lines": 1, "tag": tag}}
    journal(history).append(entry)
    for state in history.outcomes["s"].states:
        state["seq"] = 5


DOCTORED = {
    "a call lands twice": ("doubled", lambda h: (land(h, "f"), land(h, "f"))),
    "an entry that nobody sent": ("invented", lambda h: land(h, "z")),
    "other arguments": ("invented", lambda h: h.calls[0].args.update(amount=6)),
    "a failed handler's call lands": ("failed but written", lambda h: land(h, "e")),
    "an answered call is missing": ("lost", lambda h: h.calls[5].attempts.append(Attempt(0, 11, 12, 200, {"seq": 5}))),
    "the session is gone": ("lost", lambda h: h.outcomes.clear()),
    "another result": ("wrong reply", lambda h: h.calls[1].attempts[0].body["result"].update(total=0)),
    "a repeat gets another seq": (
        "wrong reply",
        lambda h: h.calls[0].attempts.append(Attempt(0, 2, 3, 200, h.calls[0].attempts[1].body | {"seq": 2})),
    ),
    "a later call comes first": ("out of order", lambda h: setattr(h.calls[1].attempts[0], "ended", 5.5)),
    "a gap": ("bad seq", lambda h: journal(h)[3].update(seq=5)),
    "a call ran on a stale world": ("wrong entry", lambda h: journal(h)[3]["result"].update(total=0)),
    "half of a call's writes": ("wrong entry", lambda h: journal(h)[3]["writes"].pop()),
    "one replica lacks a record": ("wrong state", lambda h: h.outcomes["s"].states[1]["records"].pop("line")),
    "one replica is behind": ("wrong state", lambda h: h.outcomes["s"].states[1].update(seq=3)),
    "session_lost": ("bad status", lambda h: setattr(h.calls[5].attempts[0], "status", 409)),
    "a handler fails with no kill": ("bad status", lambda h: h.faults.clear()),
    "a handler fails after the kill": (
        "bad status",
        lambda h: h.calls[4].attempts.append(Attempt(0, 8, 9, 500, FAILED)),
    ),
    "no answer in time": ("stalled", lambda h: setattr(h.faults[0], "watched_until", 7.5)),
    "a replica never comes back": ("stalled", lambda h: setattr(h, "replicas", 3)),
    "a session never comes back": ("stalled", lambda h: h.shared_sessions.append("t")),
}


def test_a_sound_history_passes(history):
    assert check(history) == []


def test_an_unanswered_call_may_land(history):
    land(history, "f")
    assert check(history) == []


@pytest.mark.parametrize(("kind", "doctor"), DOCTORED.values(), ids=DOCTORED)
def test_a_doctored_history_fails(history, kind, doctor):
    doctor(history)
    assert kind in {violation.kind for violation in check(history)}
