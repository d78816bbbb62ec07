"""Plain functions as tools."""

import pytest
from projects import evaluating
from stand_in_runner import echo, tool

TOOLS = """
    from __future__ import annotations
    import dataclasses, datetime, functools
    from production import production

    def careless(function):
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper

    def logged(function):
        return functools.wraps(function)(careless(function))

    @dataclasses.dataclass
    class Invoice:
        due: datetime.date

    @dataclasses.dataclass
    class Query:
        user_id: str
        cursor: str | None = None

    def get_user(user_id: str, verbose: bool = False, limit: int = 10, note: str | None = None):
        '''Fetch a user.'''
        production()

    async def aget_user(user_id): production()
    @logged
    def decorated(user_id): production()
    @careless
    def hidden(user_id): production()
    @logged
    async def adecorated(user_id): production()
    @functools.lru_cache
    def cached(user_id): production()
    def as_text(user_id) -> str: production()
    def invoices(user_id) -> list[Invoice] | None: production()
    def with_db(db, user_id): production()
    def with_model(db, query): production()
    def with_default(user_id, trace=None): production()
    def bundled(args): production()
    def strict(user_id): production()
    def request(path, user_id): production()
    by_path = functools.partial(request, "/users")

    class Crm:
        def method(self, user_id): production()
        @classmethod
        def of_class(cls, user_id): production()
        def fetch(self, user_id): production()
        def __call__(self, user_id): production()

    renamed = Crm().fetch
    instance = Crm()

    @logged
    def search(query):
        if not query:
            raise ValueError("empty query")
        return {"hits": {query}}

    async def asearch(query):
        return get_user(query)
"""
AGENT = """
    import functools
    import tools
    from tools import get_user, get_user as alias, by_path, instance, renamed
    listed = [get_user]
    table = {"get_user": get_user}
    bound = functools.partial(get_user, "u_1")
    wrapped = tools.careless(get_user)
    method = tools.Crm().method
"""
SET_UP = """
    import importlib, inspect
    import agent, tools
    patched = plurai.apply_mocks(tools)
"""
MOCKS = """
    aget_user decorated hidden adecorated cached as_text invoices with_db with_model with_default bundled
    by_path method of_class renamed instance
"""
CONFIG = {
    **{name: tool("user_id") for name in MOCKS.split()},
    "get_user": tool("user_id", "limit", "note"),
    "strict": tool("user_id", on_error="raise"),
    "search": tool("query", mode="observe"),
    "asearch": tool("query", mode="real"),
}


@pytest.fixture(scope="module")
def process(start_shared):
    return start_shared(evaluating(SET_UP), CONFIG, {"tools": TOOLS, "agent": AGENT})


@pytest.fixture
def harness(process):
    process.answer, process.received = echo, []
    process.begin()
    return process


def test_apply_mocks_returns_what_it_patched(harness):
    assert harness.evaluate("patched") == list(CONFIG)


@pytest.mark.parametrize(
    "call",
    ["get_user('u_1')", "alias('u_1')", "listed[0]('u_1')", "table['get_user']('u_1')", "bound()", "wrapped('u_1')"],
)
def test_references_taken_before_the_patch_are_mocked(harness, call):
    assert harness.evaluate(f"agent.{call}") == {"mocked": "get_user", "user_id": "u_1", "limit": 10}


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("tools.aget_user('u_1')", "aget_user"),
        ("tools.decorated('u_1')", "decorated"),
        ("tools.decorated.__wrapped__('u_1')", "decorated"),
        ("tools.hidden('u_1')", "hidden"),
        ("tools.adecorated('u_1')", "adecorated"),
        ("tools.cached('u_1')", "cached"),
        ("tools.with_db(object(), 'u_1')", "with_db"),
        ("tools.bundled({'user_id': 'u_1'})", "bundled"),
        ("tools.with_model(object(), tools.Query('u_1'))", "with_model"),
        ("tools.with_default('u_1', trace=None)", "with_default"),
        ("tools.Crm.of_class('u_1')", "of_class"),
        ("agent.method('u_1')", "method"),
        ("agent.by_path('u_1')", "by_path"),
        ("agent.renamed('u_1')", "renamed"),
        ("agent.instance('u_1')", "instance"),
    ],
)
def test_every_kind_of_callable_sends_its_own_arguments_once(harness, call, name):
    harness.evaluate(call)
    assert harness.take_calls() == [(name, {"user_id": "u_1"})]


def test_a_tool_keeps_its_name_description_and_signature(harness):
    assert harness.evaluate("[agent.alias.__name__, agent.alias.__doc__]") == ["get_user", "Fetch a user."]
    assert harness.evaluate("list(inspect.signature(agent.alias).parameters)") == [
        "user_id",
        "verbose",
        "limit",
        "note",
    ]
    assert harness.evaluate("inspect.iscoroutinefunction(tools.aget_user)") is True


def test_a_result_takes_the_annotated_type(harness):
    harness.answer = lambda *_: {"result": [{"due": "2027-01-02", "extra": 1}]}
    assert harness.evaluate("tools.as_text('u_1')") == '[{"due": "2027-01-02", "extra": 1}]'
    assert harness.evaluate("tools.invoices('u_1')[0].due.year") == 2027


def test_a_result_that_misfits_is_not_the_agents_fault(start):
    harness = start(evaluating(SET_UP), CONFIG, {"tools": TOOLS, "agent": AGENT}, answer=lambda *_: {"result": [{}]})
    harness.begin()
    assert harness.turn("tools.invoices('u_1')")["kind"] == "attempt_failed"


def test_an_error_is_a_text_unless_the_tool_raises(harness):
    harness.answer = lambda *_: {"error": {"code": "not_found", "message": "no such user"}}
    assert harness.evaluate("tools.get_user('u_9')") == "Error: no such user"
    assert harness.turn("tools.strict('u_9')")["message"] == "plurai.errors.ToolError: no such user"


def test_a_real_tool_runs_and_is_reported_once(harness):
    assert harness.evaluate("type(tools.search('tea')['hits']).__name__") == "set"
    assert harness.turn("tools.search('')")["message"] == "ValueError: empty query"
    first, second = harness.take("observed")
    assert (first["tool"], first["args"], first["result"]) == ("search", {"query": "tea"}, {"hits": ["tea"]})
    assert second["error"] == {"code": "ValueError", "message": "empty query"}


def test_a_mock_stays_mocked_inside_a_real_tool(harness):
    assert harness.evaluate("tools.asearch('u_1')")["mocked"] == "get_user"
    assert [message["type"] for message in harness.received] == ["call", "observed"]


GET_USER = "from production import production\ndef get_user(user_id): production()"


@pytest.mark.parametrize("patch", ["plurai.apply_mocks(app.tools)", "plurai.mock_wrap(app.tools.get_user)"])
def test_every_copy_of_a_module_is_mocked(start, patch):
    set_up = f"""
        import importlib, importlib.util, sys
        sys.path.append("app")
        import tools as earlier, app.tools
        {patch}
        def by_path():
            spec = importlib.util.spec_from_file_location("copy", "app/tools.py")
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
            return module
    """
    harness = start(evaluating(set_up), {"get_user": tool("user_id")}, {"app__tools": GET_USER})
    harness.begin()
    for module in ("earlier", "by_path()", "importlib.reload(app.tools)"):
        assert harness.evaluate(f"{module}.get_user('u_1')")["mocked"] == "get_user"


@pytest.mark.parametrize(
    "patch",
    ["plurai.apply_mocks(tools, {'get_user': {'mode': 'real'}})", "plurai.mock_wrap(tools.get_user, 'observe')"],
)
def test_the_harness_cannot_weaken_a_mode(start, patch):
    harness = start(evaluating(f"import tools\n{patch}\n"), {"get_user": tool("user_id")}, {"tools": GET_USER})
    harness.begin()
    assert harness.evaluate("tools.get_user('u_1')")["mocked"] == "get_user"


def test_mocking_a_tool_that_the_config_runs_for_real_is_refused(start):
    simulate = evaluating("import tools\nplurai.mock_wrap(tools.get_user)\n")
    assert start(simulate, {"get_user": tool(mode="real")}, {"tools": GET_USER}).loaded["kind"] == "invalid_harness"
