"""What `invoke_agent` may return."""

import pytest

SIMULATE = """
    import dataclasses, datetime, enum
    from decimal import Decimal
    from types import SimpleNamespace

    class Plan(str, enum.Enum):
        PRO = "pro"

    @dataclasses.dataclass
    class Line:
        price: Decimal

    loop = []
    loop.append(loop)

    def invoke_agent(payload, config):
        return eval(payload["code"]) if "code" in payload else payload["returned"]
"""


@pytest.fixture(scope="module")
def process(start_shared):
    return start_shared(SIMULATE)


@pytest.fixture
def harness(process):
    process.begin()
    return process


def user(text):
    return {"role": "user", "content": text}


def agent(text, **keys):
    return {"role": "assistant", "content": text, **keys}


ASKED = [user("refund"), agent("Sure?")]

# Each turn: what the user said, the messages returned, and the replies that are new.
CONVERSATIONS = {
    "whole history": [("yes", [user("yes"), agent("ok")], ["ok"]), ("yes", [user("yes"), agent("ok")] * 2, ["ok"])],
    "this turn alone": [("yes", [user("yes"), agent("ok")], ["ok"])] * 2,
    "replies alone": [("a", [agent("ok")], ["ok"])] * 2,
    "examples before the first turn": [
        ("hi", [user("sample"), agent("sample"), user("hi"), agent("hello")], ["hello"])
    ],
    "trimmed history": [
        ("a", [user("a"), agent("1")], ["1"]),
        ("b", [agent("1"), user("b"), agent("2")], ["2"]),
        ("c", [agent("summary"), user("Customer: c"), agent("3")], ["3"]),
    ],
    "the agent speaks as the user": [("a", [user("a"), agent("1"), user("check that"), agent("2")], ["1", "2"])],
    "resumed": [("refund", ASKED, ["Sure?"]), (None, ASKED, []), (None, [*ASKED, agent("Sure?")], ["Sure?"])],
    "rewritten, with ids": [
        ("a", [user("a"), agent("1", id="m1")], ["1"]),
        (None, [user("summary"), agent("1", id="m1"), agent("2", id="m2")], ["2"]),
    ],
    "parts": [
        (
            "a",
            [
                agent([{"type": "thinking", "text": "hm"}, {"type": "text", "text": "Looking"}]),
                user([{"type": "tool_result", "content": "a"}]),
                agent(None),
                agent("Found"),
            ],
            ["Looking", "Found"],
        )
    ],
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_only_what_is_new_is_a_reply(harness, name):
    for said, messages, replies in CONVERSATIONS[name]:
        payload = {"message": said} if said else {"interrupt_choice": "yes"}
        assert harness.turn(**payload, returned={"messages": messages})["replies"] == replies


def test_a_text_output_is_a_reply_in_a_dialog_only(harness, start):
    assert harness.turn("hi", returned="hello")["replies"] == ["hello"]
    assert harness.turn("hi", returned={"output": "one", "messages": [agent("one")]})["replies"] == ["one"]
    pipeline = start(SIMULATE, shape="pipeline")
    pipeline.begin()
    reply = pipeline.turn(returned="label")
    assert (reply["replies"], reply["output"]) == ([], "label")


def test_objects_and_their_usage_are_read(harness):
    metadata = {"model_name": "m", "token_usage": {"prompt_tokens": 3, "completion_tokens": 1}}
    reply = harness.turn(
        "hi", code=f"{{'messages': [SimpleNamespace(type='ai', content='x', response_metadata={metadata})]}}"
    )
    assert (reply["replies"], reply["usage"]) == (["x"], [{"model": "m", "input_tokens": 3, "output_tokens": 1}])


def test_the_optional_keys_take_several_forms(harness):
    returned = {
        "output": "",
        "interrupt": {"choices": ["a"]},
        "tool_trail": ["one", {"name": "two", "arguments": '{"n": 1}', "result": 2}],
        "render_actions": ["chart", {"name": "table", "args": {"rows": 2}}, {"type": "image", "url": "u"}],
    }
    reply = harness.turn("hi", returned=returned)
    assert reply["interrupt"] == {"choices": ["a"]}
    assert reply["tool_trail"] == [
        {"tool": "one", "args": {}, "result": None},
        {"tool": "two", "args": {"n": 1}, "result": 2},
    ]
    assert reply["render_actions"] == [
        {"name": "chart", "args": {}},
        {"name": "table", "args": {"rows": 2}},
        {"name": "image", "args": {"url": "u"}},
    ]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("Line(Decimal('19.90'))", {"price": 19.9}),
        ("Decimal('0.12345678901234567890123')", "0.12345678901234567890123"),
        ("[2**63, 2**64]", [2**63, str(2**64)]),
        ("{Plan.PRO: datetime.date(2027, 1, 2), 1: {10, 9}}", {"pro": "2027-01-02", "1": [9, 10]}),
        ("[float('nan'), -float('inf')]", ["NaN", "-Infinity"]),
        ("'a\\ud800\\n😀'", "a\ufffd\n😀"),
        ("loop", ["..."]),
    ],
)
def test_values_become_json(harness, code, expected):
    assert harness.turn(code=f"{{'output': {code}}}")["output"] == expected


@pytest.mark.parametrize("returned", [None, 3, {"answer": "x"}, {"messages": [3]}])
def test_anything_else_fails_the_attempt(start, returned):
    harness = start(SIMULATE)
    harness.begin()
    assert harness.turn("hi", returned=returned)["kind"] == "attempt_failed"


@pytest.mark.parametrize("code", ["{'role': 'assistant', 'content': 'a'}", "[SimpleNamespace(type='ai', content='a')]"])
def test_messages_alone_are_a_reply(harness, code):
    assert harness.turn(code=code)["replies"] == ["a"]


def test_words_after_an_interrupt_are_its_choice(harness):
    ask = "{'interrupt': 'sure?', 'output': [payload.get('interrupt_choice')]}"
    assert harness.turn("refund", code=ask)["output"] == [None]
    assert harness.turn("Yes", code=ask)["output"] == ["Yes"]
    assert harness.turn("Yes", code=ask, interrupt_choice="approve")["output"] == ["approve"]
    harness.turn("Yes", returned="done")
    assert harness.turn("thanks", code=ask)["output"] == [None]
