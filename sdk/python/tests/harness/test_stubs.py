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


SCRIPTED = """
    import contextlib
    from unittest.mock import DEFAULT
    import payments

    payments.Charge.create.return_value = {"id": "ch_1"}
    payments.ping.return_value = None
    payments.Client.return_value.balance.return_value = 7
    payments.session.return_value.__enter__.return_value.get.return_value = "row"
    payments.pool.acquire.return_value.__aenter__.return_value = "connection"
    payments.double.side_effect = lambda n: n * 2 or DEFAULT
    payments.double.return_value = "nothing"
    payments.refund.side_effect = payments.CardError("declined")
    payments.void.side_effect = KeyError
    payments.poll.side_effect = ["pending", TimeoutError("slow"), "paid"]

    def rows():
        with payments.session() as one, contextlib.ExitStack() as stack:
            return one.get(), stack.enter_context(payments.session()).get()

    async def connection():
        async with payments.pool.acquire() as acquired:
            return acquired
"""


def test_a_stub_gives_its_return_value(start):
    harness = start(evaluating(SCRIPTED), stubs={"modules": ["payments"]})
    harness.begin()
    assert harness.evaluate("payments.Charge.create(amount=5), payments.ping(print)") == [{"id": "ch_1"}, None]
    assert harness.take_notices() == [("stub_used", "payments")]
    assert harness.evaluate("payments.Client('key').balance(), rows()") == [7, ["row", "row"]]
    assert harness.evaluate("connection()") == "connection"


def test_a_stub_has_its_side_effect_and_a_list_starts_again_in_each_attempt(start):
    harness = start(evaluating(SCRIPTED), stubs={"modules": ["payments"]})
    for _ in range(2):
        harness.begin()
        assert harness.evaluate("payments.double(2), payments.double(n=0)") == [4, "nothing"]
        assert harness.turn("payments.refund()")["message"].endswith("CardError: declined")
        assert harness.turn("payments.void()")["message"].startswith("KeyError")
        assert harness.evaluate("payments.poll()") == "pending"
        assert harness.turn("payments.poll()")["message"] == "TimeoutError: slow"
        assert harness.evaluate("payments.poll()") == "paid"


def test_a_misspelt_attribute_stops_the_run(start):
    stubs = {"attributes": ["settings.conect"]}
    problem = start(evaluating("import settings\n"), modules={"settings": SETTINGS}, stubs=stubs).loaded
    assert problem["kind"] == "invalid_harness"
    assert "settings.conect" in problem["message"]
