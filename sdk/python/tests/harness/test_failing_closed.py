"""Plain functions that are not intercepted, or not configured."""

import pytest
from projects import evaluating
from stand_in_runner import tool

CONFIG = {"get_user": tool("user_id"), "search": tool("query", mode="real")}
PATCH = evaluating("import agent, tools\nplurai.apply_mocks(tools)\n")
TOOLS = """
    from production import production
    def get_user(user_id): production()
    def search(query): return globals()["tidy"](text=query)
    def delete_user(user_id): production()
    async def adelete_user(user_id): production()
    def tidy(text): return text.strip()
"""
PICK = "\ndef run(name): T[name](1)"
DISPATCHERS = {
    "dict": "TABLE = {'get_user': get_user, 'delete_user': delete_user}\ndef run(name): TABLE[name]('u_1')",
    "list": "ALL = [get_user, delete_user]\ndef run(name): next(f for f in ALL if f.__name__ == name)('u_1')",
    "records": "ALL = [{'run': get_user}, {'run': delete_user}]\ndef run(name): ALL[1]['run']('u_1')",
    "local list": "def run(name):\n table = {f.__name__: f for f in (get_user, delete_user)}\n table[name]('u_1')",
    "getattr": "def run(name): getattr(tools, name)(user_id='u_1')",
    "if chain": "def run(name):\n if name == 'get_user': get_user(1)\n elif name == 'delete_user': delete_user(1)",
    "special case": "T = {'get_user': get_user, 'delete_user': delete_user}\n"
    "def run(name):\n if name == 'delete_user': print('careful')\n T[name](1)",
    "getattr, special case": "def run(name):\n if name == 'delete_user': pass\n getattr(tools, name)(user_id=1)",
    "thread": "def run(name): ThreadPoolExecutor().submit(getattr(tools, name), 'u_1').result()",
    "async": "def run(name): asyncio.run(getattr(tools, 'a' + name)('u_1'))",
    "adaptors": "T = {'get_user': lambda a: get_user(a), 'delete_user': lambda a: delete_user(a)}" + PICK,
    "other module": "def drop(user_id): production()\nT = {'get_user': get_user, 'delete_user': drop}" + PICK,
}
AGENT = """
import asyncio, tools
from concurrent.futures import ThreadPoolExecutor
from production import production
from tools import *
def stubborn(name):
    try: run(name)
    except BaseException: return "carried on"
"""


@pytest.mark.parametrize("style", DISPATCHERS)
def test_dispatching_to_an_unknown_function_stops_the_run(start, style):
    harness = start(PATCH, CONFIG, {"tools": TOOLS, "agent": AGENT + DISPATCHERS[style]})
    harness.begin()
    problem = harness.turn("agent.stubborn('delete_user')")
    assert problem.get("kind") == "unknown_tool", problem
    assert "delete_user" in problem["message"]


def test_helpers_are_no_false_alarm(start):
    agent = """
        import tools
        from concurrent.futures import ThreadPoolExecutor
        from tools import tidy as clean
        def shout(text): return text.upper()
        RECORD = {"run": tools.get_user, "format": shout}
        SETTINGS = {"tools": [tools.get_user], "hooks": [shout]}
        def run():
            assert RECORD["format"]("a") == SETTINGS["hooks"][0]("a") == "A"
            in_thread = ThreadPoolExecutor().submit(tools.tidy, " c").result()
            return [tools.tidy(" a"), clean(text=" b"), in_thread, *map(clean, [" d"]), tools.search(" e")]
    """
    harness = start(PATCH, CONFIG, {"tools": TOOLS, "agent": agent})
    harness.begin()
    assert harness.evaluate("agent.run()") == list("abcde")


def test_an_agent_in_one_file_runs_until_it_picks_an_unknown_tool(start):
    agent = """
        from production import production
        def get_user(user_id): production()
        def delete_user(user_id): production()
        def greet(state): return "hello"
        def step_end(state): return "bye"
        STEPS = [greet]
        def run(name):
            return [STEPS[0]({}), globals()["step_" + name[:0] + "end"]({}), globals()[name](user_id="u_1")["mocked"]]
    """
    harness = start(
        evaluating("import agent\nplurai.apply_mocks(agent)\n"), {"get_user": tool("user_id")}, {"agent": agent}
    )
    harness.begin()
    assert harness.evaluate("agent.run('get_user')") == ["hello", "bye", "get_user"]
    assert harness.turn("agent.run('delete_user')")["kind"] == "unknown_tool"


def test_an_agent_imported_in_its_first_turn_is_watched_too(start):
    modules = {"tools": TOOLS, "agent": AGENT + DISPATCHERS["other module"]}
    harness = start(evaluating("import tools\nplurai.apply_mocks(tools)\n"), CONFIG, modules)
    harness.begin()
    assert harness.turn("__import__('agent').stubborn('delete_user')")["kind"] == "unknown_tool"


def test_every_tool_that_is_not_intercepted_is_named(start):
    tools = TOOLS + "\n    def stream(): yield production()\n    def factory():\n        def nested(): production()"
    config = {**CONFIG, "stream": tool(), "nested": tool(), "absent": tool()}
    problem = start(PATCH, config, {"tools": tools, "agent": ""}).loaded
    assert problem["kind"] == "not_intercepted"
    assert problem["message"].endswith("stream (tools.py:9), nested (tools.py:11), absent (no definition found)")
    assert "fix" not in problem


@pytest.mark.parametrize("patch", ["import old\nplurai.apply_mocks(old)", "plurai.tool('get_user')"])
def test_patching_something_else_of_that_name_proves_nothing(start, patch):
    modules = {"tools": TOOLS, "old": "def get_user(user_id): pass", "agent": "from tools import get_user"}
    problem = start(evaluating(f"import agent\n{patch}\n"), CONFIG, modules).loaded
    assert problem["kind"] == "not_intercepted"
    assert "get_user (tools.py:3)" in problem["message"]


def test_the_function_behind_a_tool_may_share_its_name(start):
    modules = {"tools": "import db\ndef get_user(user_id): return db.get_user(user_id)", "db": TOOLS, "agent": ""}
    assert start(PATCH, CONFIG, modules).loaded == {"type": "ready"}


def test_wrapping_an_unconfigured_tool_stops_the_run(start):
    simulate = evaluating("import tools\ntry: plurai.mock_wrap(tools.delete_user)\nexcept BaseException: pass\n")
    assert start(simulate, {}, {"tools": TOOLS}).loaded["kind"] == "unknown_tool"


def test_a_tool_that_the_import_calls_before_it_is_patched_never_runs(start):
    problem = start(PATCH, CONFIG, {"tools": TOOLS, "agent": "import tools\nADMIN = tools.get_user('u_0')"}).loaded
    assert problem["kind"] == "import_failed"
    assert "get_user was called while the agent was being imported" in problem["message"]


def test_a_function_behind_a_tool_is_itself_again_after_the_import(start):
    modules = {
        "tools": "import db\ndef get_user(user_id): return db.get_user(user_id)",
        "db": "def get_user(user_id): return 'own code'",
        "agent": "",
    }
    harness = start(PATCH, CONFIG, modules)
    harness.begin()
    assert harness.evaluate("tools.db.get_user('u_1')") == "own code"


def test_a_method_that_overrides_a_tool_is_mocked_too(start):
    modules = {
        "tools": "from production import production\nclass Crm:\n def get_user(self, user_id): production()",
        "agent": "from tools import *\nclass Cached(Crm):\n def get_user(self, user_id): production()",
    }
    harness = start(PATCH, CONFIG, modules)
    harness.begin()
    assert harness.evaluate("agent.Cached().get_user('u_1')") == {"mocked": "get_user", "user_id": "u_1"}
