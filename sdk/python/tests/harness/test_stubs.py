"""Stubbed modules, attributes and variables."""

from projects import evaluating

AGENT = """
    import abc, os
    import cloud.storage.blobs
    from payments import Client, Model, declarative_base, task
    from payments.errors import CardDeclined
    from settings import connect, NAME

    client = Client(os.environ["PAY_KEY"])

    class User(Model, abc.ABC):
        def greet(self): return "hello " + self.name

    class Order(declarative_base()):
        table = "orders"

    @task
    def plain(): return 1

    @task(retries=3)
    def configured(): return 2

    def pay():
        try:
            with client.session() as session:
                session.charge(5)["id"]
                raise CardDeclined("declined")
        except CardDeclined as error:
            return str(error)

    async def apay():
        async with client.session() as session:
            return [row async for row in await session.rows()]
"""
SETTINGS = "from production import production\nNAME = 'real'\ndef connect(): production()"
STUBS = {"modules": ["payments", "cloud.storage"], "attributes": ["settings.connect"], "env": {"PAY_KEY": "fake"}}


def started(start):
    modules = {"agent": AGENT, "settings": SETTINGS, "payments": "from production import production\nproduction()"}
    harness = start(evaluating("import agent, os\n"), modules=modules, stubs=STUBS, env={"PAY_KEY": "secret"})
    harness.begin()
    return harness


def test_a_stub_puts_up_with_any_use(start):
    harness = started(start)
    assert harness.evaluate("agent.User(name='u_1').greet(), agent.Order().table") == ["hello u_1", "orders"]
    assert harness.evaluate("agent.plain(), agent.configured(), agent.pay(), agent.NAME") == [1, 2, "declined", "real"]
    assert harness.evaluate("agent.apay()") == []


def test_use_is_reported_once_in_each_attempt_and_not_at_import(start):
    harness = started(start)
    harness.evaluate("len(os.environ.copy())")
    assert harness.take_notices() == []
    for _ in range(2):
        assert harness.evaluate("[agent.pay(), agent.pay(), agent.connect(), os.getenv('PAY_KEY')][-1]") == "fake"
        assert harness.take_notices() == [("stub_used", name) for name in ("payments", "settings.connect", "PAY_KEY")]
        harness.begin()


def test_a_misspelt_attribute_stops_the_run(start):
    stubs = {"attributes": ["settings.conect"]}
    problem = start(evaluating("import settings\n"), modules={"settings": SETTINGS}, stubs=stubs).loaded
    assert problem["kind"] == "invalid_harness"
    assert "settings.conect" in problem["message"]
