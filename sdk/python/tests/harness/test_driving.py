"""`run_function`, `run_console`, `once`, `route` and `fresh`, on agents with no framework."""

from textwrap import dedent

import pytest
from stand_in_runner import tool


@pytest.fixture
def driven(start):
    def driven(agent, call, set_up="", tools=None, **options):
        simulate = (
            f"import plurai\nimport agent\n{set_up}\nasync def invoke_agent(payload, config):\n    return await {call}"
        )
        return start(simulate, tools, {"agent": dedent(agent)}, **options)

    return driven


def replies(harness, *messages, **payload):
    answers = [harness.turn(message, **payload) for message in messages]
    assert {answer["type"] for answer in answers} == {"reply"}, answers
    return [text for answer in answers for text in answer["replies"]]


#: Each reply lists the messages that the function had, so it shows any that was lost or doubled.
CHAT = """
def user(text): return {"role": "user", "content": text}
def bot(messages): return {"role": "assistant", "content": "(" + " ".join(m["content"] for m in messages) + ")"}
"""
WITH_MESSAGE = {
    "leaves it alone": "return bot([*history, user(text)])['content']",
    "extends it": "history.append(user(text)); history.append(bot(history)); return history[-1]['content']",
    "extends it, and returns nothing": "history.append(user(text)); history.append(bot(history))",
    "adds only the question": "history.append(user(text)); return bot(history)",
    "returns it": "asked = [*history, user(text)]; return [*asked, bot(asked)]",
    "returns a pair": "asked = [*history, user(text)]; return bot(asked)['content'], [*asked, bot(asked)]",
    "returns the exchange": "return [user(text), bot([*history, user(text)])]",
    "returns the new messages": "return [bot([*history, user(text)])]",
    "returns a completion": "return {'choices': [{'message': bot([*history, user(text)])}]}",
    "returns a record": "return {'answer': bot([*history, user(text)])['content'], 'sources': []}",
    "yields pieces": "yield from bot([*history, user(text)])['content']",
    "yields all so far": "said = bot([*history, user(text)])['content']; yield said[:1]; yield said",
}
WITHOUT_MESSAGE = {
    "leaves it alone": "return bot(history)['content']",
    "extends it": "history.append(bot(history)); return history",
    "returns it": "return [*history, bot(history)]",
    "returns the exchange": "return [history[-1], bot(history)]",
    "returns a state": "return {'messages': [*history, bot(history)]}",
}
CASES = [
    *(pytest.param("text, history", "message='text', ", body, id=name) for name, body in WITH_MESSAGE.items()),
    *(pytest.param("history", "", body, id=f"no message, {name}") for name, body in WITHOUT_MESSAGE.items()),
]


@pytest.mark.parametrize(("parameters", "option", "body"), CASES)
def test_the_history_is_kept_whatever_the_function_does_with_it(driven, parameters, option, body):
    call = f"plurai.run_function(agent.chat, payload, config, {option}history='history')"
    harness = driven(f"{CHAT}def chat({parameters}):\n    {body}", call)

    for _ in range(2):
        harness.begin()
        assert replies(harness, "a", "b", "a") == ["(a)", "(a (a) b)", "(a (a) b (a (a) b) a)"]


def test_a_history_may_start_with_a_system_message(driven):
    start = "start=[{'role': 'system', 'content': 's'}]"
    call = f"plurai.run_function(agent.bot, payload, config, history='messages', {start})"
    harness = driven(CHAT, call)
    harness.begin()

    assert replies(harness, "a", "b") == ["(s a)", "(s a (s a) b)"]


def test_synchronous_code_has_the_main_thread_and_no_loop(driven):
    agent = """
        import asyncio, sqlite3
        database = sqlite3.connect(":memory:")
        def chat(text, session, user_id, tone="dry"):
            [(echo,)] = database.execute("SELECT ?", [text])
            return asyncio.run(asyncio.sleep(0, f"{echo} {session} {user_id} {tone}"))
    """
    harness = driven(agent, "plurai.run_function(agent.chat, payload, config, thread='session')")
    harness.begin()

    assert replies(harness, "a", "b", context={"user_id": "u_1"}) == ["a thread-1 u_1 dry", "b thread-1 u_1 dry"]
    lacking = harness.turn("c")
    assert (lacking["kind"], "user_id" in lacking["message"]) == ("attempt_failed", True)


def test_what_the_function_raises_is_the_agents_failure(driven):
    agent = "import sys\ndef chat(text):\n    return sys.exit(2) if text == 'exit' else str(1 / int(text))"
    harness = driven(agent, "plurai.run_function(agent.chat, payload, config)")
    harness.begin()

    assert [harness.turn(text)["type"] for text in ("0", "exit", "1")] == ["raised", "raised", "reply"]


def test_a_pipelines_input_fills_the_parameters(driven):
    agent = "async def total(price, count):\n    return {'total': price * count}"
    harness = driven(agent, "plurai.run_function(agent.total, payload, config)", shape="pipeline")
    harness.begin()

    assert harness.turn(input={"price": 3, "count": 4})["output"] == {"total": 12}


def test_once_builds_for_each_attempt_and_fresh_restores_a_variable(driven):
    agent = """
        seen = [{"texts": []}]
        class Bot:
            def __init__(self, user_id, sign):
                self.said = [user_id, sign]
            def answer(self, text):
                global seen
                seen[0]["texts"].append(text)
                seen = [*seen, text]
                self.said.append(text)
                return f"{self.said} {seen}"
    """
    call = "plurai.run_function(plurai.once(agent.Bot, sign='!').answer, payload, config)"
    harness = driven(agent, call, "plurai.fresh('agent:seen')")

    for user in ("u_1", "u_2"):
        harness.begin({"user_id": user})
        assert replies(harness, "a", "b")[1] == f"['{user}', '!', 'a', 'b'] [{{'texts': ['a', 'b']}}, 'a', 'b']"


def test_closures_are_routed_whenever_they_are_made(driven):
    agent = """
        from production import production
        class Shop:
            def tools(self, db):
                def find(order_id: str):
                    return production(), db
                def drop(order_id: str):
                    return production(), self
                return find, drop
        early = Shop().tools("db")
        def chat(text):
            return " ".join(made(text)["mocked"] for made in (*early, *Shop().tools("db")))
    """
    set_up = "plurai.route('get', 'agent:Shop.tools.find')\nplurai.route('cancel', 'agent:Shop.tools.drop')"
    tools = {"get": tool("order_id"), "cancel": tool("order_id")}
    harness = driven(agent, "plurai.run_function(agent.chat, payload, config)", set_up, tools)
    harness.begin()

    reply = harness.turn("o_1")

    assert reply["replies"] == ["get cancel get cancel"]
    assert [entry["args"] for entry in reply["tool_trail"]] == [{"order_id": "o_1"}] * 4


@pytest.mark.parametrize("path", ["agent:gone", "agent:make.gone", "agent:LIMIT"])
def test_a_route_to_no_function_stops_the_run(driven, path):
    harness = driven("LIMIT = 1\ndef make(): ...", "None", f"plurai.route('get', '{path}')", {"get": tool()})

    assert (harness.loaded["kind"], path in harness.loaded["message"]) == ("invalid_harness", True)


def test_a_plain_loops_tool_still_needs_a_route(driven):
    agent = "def chat(text):\n    def get(): ...\n    return get()"

    harness = driven(agent, "plurai.run_function(agent.chat, payload, config)", tools={"get": tool()})

    assert harness.loaded["kind"] == "not_intercepted"


def test_run_agent_refuses_what_no_framework_made(driven):
    harness = driven("", "plurai.run_agent(print, payload, config)")
    harness.begin()

    assert harness.turn("a")["kind"] == "invalid_harness"


def test_a_console_program_starts_again_for_each_attempt(driven):
    agent = """
        def main():
            print("Welcome")
            lines = []
            while "quit" not in lines:
                try:
                    lines.append(input("You: "))
                except Exception:
                    continue
                print(f"\\x1b[1m{lines}\\x1b[0m")
    """
    harness = driven(agent, "plurai.run_console(agent.main, payload, config)")
    harness.begin()
    assert replies(harness, "a", "b") == ["['a']", "['a', 'b']"]

    harness.begin()
    assert replies(harness, None, "c", "quit") == ["Welcome", "['c']", "['c', 'quit']"]
    assert "the program ended" in harness.turn("d")["message"]
