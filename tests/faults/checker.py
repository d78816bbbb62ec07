"""Holds the clients' history against the journals."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .history import Call, History, Outcome

# The one fault that excuses `handler_failed`.
KILLS_WORKERS = "kill_workers"


class Violation(NamedTuple):
    kind: str
    detail: str


def check(history: History) -> list[Violation]:
    found = [*_statuses(history), *_progress(history)]
    by_session = defaultdict(list)
    for call in history.calls:
        by_session[call.session].append(call)
    for session in sorted(by_session.keys() | history.outcomes.keys()):
        calls, outcome = by_session[session], history.outcomes.get(session, Outcome([], []))
        problems = [*_entries(calls, outcome), *_answers(calls, outcome), *_order(calls, outcome), *_fold(outcome)]
        found += [Violation(kind, f"{session}: {detail}") for kind, detail in problems]
    return found


def idle(history: History, since: float, until: float = math.inf) -> set[str]:
    """The clients, replicas and shared sessions that had no new call answered in this time."""
    waiting = {f"client {number}" for number in range(history.clients)}
    waiting |= {f"replica {number}" for number in range(history.replicas)} | set(history.shared_sessions)
    for call in history.calls:
        if call.attempts[0].sent >= since:
            for answer in call.answers[:1]:
                if answer.ended <= until:
                    waiting -= {f"client {call.client}", f"replica {answer.replica}", call.session}
    return waiting


def _progress(history: History) -> Iterator[Violation]:
    for fault in history.faults:
        if waiting := idle(history, fault.healed, fault.watched_until):
            yield Violation("stalled", f"after {fault.name}, nothing for {sorted(waiting)}")


def _statuses(history: History) -> Iterator[Violation]:
    kills = [fault for fault in history.faults if fault.name == KILLS_WORKERS]
    for call in history.calls:
        for attempt in call.attempts:
            met_kill = any(attempt.sent <= kill.healed and kill.began <= attempt.ended for kill in kills)
            if attempt.status not in (None, 200, 503) and not (attempt.is_handler_failure and met_kill):
                yield Violation("bad status", f"{call.session}: {call.tag} got {attempt}")


def _entries(calls: list[Call], outcome: Outcome) -> Iterator[Violation]:
    """Each entry is one call that a client made, as it made it."""
    by_tag = {call.tag: call for call in calls}
    for tag, count in Counter(entry["args"]["tag"] for entry in outcome.journal).items():
        if count > 1:
            yield Violation("doubled", f"{tag} is journalled {count} times")
    for entry in outcome.journal:
        call = by_tag.get(entry["args"]["tag"])
        if not call or (call.tool, call.args, call.key) != (entry["tool"], entry["args"], entry.get("idempotency_key")):
            yield Violation("invented", f"nobody sent {entry}")
        elif all(attempt.is_handler_failure for attempt in call.attempts):
            yield Violation("failed but written", f"{entry}")


def _answers(calls: list[Call], outcome: Outcome) -> Iterator[Violation]:
    entries = {entry["args"]["tag"]: entry for entry in outcome.journal}
    for call in calls:
        entry = entries.get(call.tag)
        for answer in call.answers:
            if not entry:
                yield Violation("lost", f"{call.tag} was answered {answer.body}")
            elif answer.body != {"seq": entry["seq"], "result": entry.get("result")}:
                yield Violation("wrong reply", f"{answer.body} is not {entry}")


def _order(calls: list[Call], outcome: Outcome) -> Iterator[Violation]:
    """No call comes after one that was first sent only once it had been answered."""
    by_tag, latest = {call.tag: call for call in calls}, None
    for position, entry in enumerate(outcome.journal, 1):
        if entry["seq"] != position:
            yield Violation("bad seq", f"entry {position} has seq {entry['seq']}")
        if call := by_tag.get(entry["args"]["tag"]):
            if latest and call.answers and call.answers[0].ended < latest.attempts[0].sent:
                yield Violation("out of order", f"{call.tag} was answered before {latest.tag} was sent")
            if not latest or call.attempts[0].sent > latest.attempts[0].sent:
                latest = call


def _fold(outcome: Outcome) -> Iterator[Violation]:
    """Runs the journal's calls through a model of ledger/mocks.star."""
    book, records = {"total": 0, "lines": 0}, {}
    for entry in outcome.journal:
        args, writes = entry["args"], {}
        if entry["tool"] == "add":
            book = book | {"total": book["total"] + args["amount"]}
            writes = {("book", "main"): book}
        elif entry["tool"] == "append":
            book = book | {"lines": book["lines"] + 1}
            writes = {("book", "main"): book, ("line", str(book["lines"])): {"tag": args["tag"]}}
        records |= writes
        written = {(write["type"], write["id"]): write["record"] for write in entry.get("writes", [])}
        if entry.get("result") != book | {"tag": args["tag"]} or written != writes:
            yield Violation("wrong entry", f"{entry} does not follow from those before it, which give {book}")
    for replica, state in enumerate(outcome.states):
        held = {(kind, id): record for kind, of_kind in state["records"].items() for id, record in of_kind.items()}
        if (state["seq"], held) != (len(outcome.journal), records):
            yield Violation("wrong state", f"replica {replica} has {state!r:.300}; the journal gives {book}")
