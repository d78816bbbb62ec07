"""A deployed handler and CPython evaluate the same expressions, and must agree to the digit and in type."""

import calendar
import copy
import functools
import math
import operator
import re
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from expressions import FAMILIES

ERROR = "an error"
BATCH = 25
CONFIG = """\
project: parity
tools:
  evaluate:
    mode: mock
    descriptor:
      args: { start: { type: int }, stop: { type: int } }
"""
# JSON would blur 1 and 1.0, and refuses big integers, so values travel as text.
HANDLER = """
def evaluate(world, start, stop):
    return [str([case()]) for case in CASES[start:stop]]
"""


def instant(text: str) -> datetime:
    at = datetime.fromisoformat(text)
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def add_time(text: str, years: int = 0, months: int = 0, **rest: int) -> str:
    at = datetime.fromisoformat(text)
    for step in [12 * years, months]:
        year, month = divmod(at.year * 12 + at.month - 1 + step, 12)
        at = at.replace(year, month + 1, min(at.day, calendar.monthrange(year, month + 1)[1]))
    at += timedelta(**rest)
    if "T" not in text and rest.keys() <= {"days"}:
        return at.date().isoformat()
    return at.isoformat().replace("+00:00", "Z")


def parse_time(text: str, form: str) -> str:
    at = datetime.strptime(text, form)
    return (at if "%M" in form else at.date()).isoformat()


PYTHON = {
    "math": math,
    "re": re,
    "deepcopy": copy.deepcopy,
    # From 3.12 the built-in compensates for rounding. A handler's adds from left to right.
    "sum": lambda items, start=0: functools.reduce(operator.add, items, start),
    "arithmetic": eval,
    "add_time": add_time,
    "seconds_between": lambda start, end: int((instant(end) - instant(start)).total_seconds()),
    "days_between": lambda start, end: (instant(end) - instant(start)).days,
    "weekday": lambda text: datetime.fromisoformat(text).weekday(),
    "format_time": lambda text, form: datetime.fromisoformat(text).strftime(form),
    "parse_time": parse_time,
}


def in_python(expression: str) -> str:
    code = compile(expression, "<case>", "eval")
    try:
        return str([eval(code, dict(PYTHON))])
    except Exception:
        return ERROR


def in_handler(service, session: str, start: int, stop: int) -> list[tuple[str, str]]:
    """Each case's outcome, and the error's message if it had one. An error ends a call, so its batch is split."""
    reply = service.http.post(f"{session}/tools/evaluate", json={"start": start, "stop": stop})
    body = reply.json()
    if "result" in body:
        return [(text, "") for text in body["result"]]
    assert reply.status_code == 200 or body["error"]["code"] == "handler_failed", body
    if stop - start == 1:
        return [(ERROR, body["error"]["message"])]
    return [outcome for index in range(start, stop) for outcome in in_handler(service, session, index, index + 1)]


@pytest.mark.parametrize("name", FAMILIES)
def test_agrees_with_python(name, embedded, tmp_path):
    cases = list(FAMILIES[name](Random(name)))
    expected = [in_python(case) for case in cases]
    assert expected.count(ERROR) < len(cases) / 4, "agreeing on errors alone would prove little"

    folder = tmp_path / "plurai_sim"
    folder.mkdir()
    (folder / "plurai.config.yaml").write_text(CONFIG)
    listing = "".join(f"    lambda: {case},\n" for case in cases)
    (folder / "mocks.star").write_text(f"CASES = [\n{listing}]\n{HANDLER}", encoding="utf-8")
    session = embedded.create_session(embedded.deploy(folder))["url"]
    outcomes = [
        outcome
        for start in range(0, len(cases), BATCH)
        for outcome in in_handler(embedded, session, start, min(start + BATCH, len(cases)))
    ]

    differences = [
        f"{case}\n    Python:  {wanted}\n    handler: {got} {message}"
        for case, wanted, (got, message) in zip(cases, expected, outcomes, strict=True)
        if got != wanted
    ]
    if differences:
        shortest = "\n".join(sorted(differences, key=len)[:8])
        pytest.fail(f"{len(differences)} of {len(cases)} differ. The shortest:\n{shortest}", pytrace=False)
