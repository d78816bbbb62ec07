"""Wrapped tools outside `mockyard run`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import plurai


class FakeSession:
    url, token = "url", "token"

    def __init__(self):
        self.context = {"user_id": "u_1"}
        self.observed = []

    def tools(self):
        return [
            {"name": "fetch", "mode": "mock"},
            {"name": "afetch", "mode": "mock"},
            {"name": "double", "mode": "observe"},
        ]

    def call(self, name, args):
        if args["key"] == "absent":
            raise plurai.ToolError("not_found", "no such key")
        return {"mocked": name, **args}

    async def acall(self, name, args):
        return self.call(name, args)

    def observe(self, name, args, result):
        self.observed.append((name, args, result))


@plurai.mock_wrap
def fetch(key):
    pytest.fail("real code ran")


@plurai.mock_wrap
async def afetch(key):
    pytest.fail("real code ran")


def test_calls_go_to_the_session_in_use():
    double = plurai.mock_wrap(lambda n: n * 2, "observe", name="double")
    with plurai.using(FakeSession()) as session, ThreadPoolExecutor() as pool:
        assert pool.submit(fetch, "a").result() == {"mocked": "fetch", "key": "a"}
        assert asyncio.run(afetch("absent")) == "Error: no such key"
        assert double(2) == 4
        assert session.observed == [("double", {"n": 2}, 4)]
        assert plurai.get_simulation_context() == {"user_id": "u_1"}
        assert [entry["tool"] for entry in plurai.tool_trail()] == ["fetch", "afetch", "double"]


def test_without_a_session_a_tool_fails_closed():
    with pytest.raises(plurai.HarnessError, match="needs an active session"):
        fetch("a")


def test_a_thread_never_guesses_between_two_sessions():
    with plurai.using(FakeSession()), plurai.using(FakeSession()), ThreadPoolExecutor() as pool:
        assert isinstance(pool.submit(fetch, "a").exception(), plurai.HarnessError)
