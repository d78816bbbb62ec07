"""The world, script and checks that the CrewAI, LlamaIndex and Strands agents share."""

from rig import by_turn, call

WORLD = """
world_state:
  entity_types:
    order:
      fields: { id: { type: string, required: true }, status: { type: string, required: true } }
      records: [{ id: o_1, status: placed }, { id: o_2, status: shipped }]
"""
HANDLERS = {
    "get_order": """(world, order_id):
    return world.get("order", order_id) or fail("no such order")""",
    "cancel_order": """(world, order_id, reason = None):
    if world.get("order", order_id)["status"] != "placed":
        fail("too late to cancel")
    world.put("order", order_id, {"id": order_id, "status": "cancelled"})
    return "done, as it was " + reason""",
    "track_parcel": """(world, order_id):
    return "at the depot" """,
    "search_policies": """(world, input):
    return "returns take 30 days" """,
}
GET = call("get_order", order_id="o_1")
REPLIES = {
    "Check o_1": [GET, "Found {result}"],
    "Check o_9": [call("get_order", order_id="o_9"), "Sorry: {result}"],
    "Cancel o_1": [GET, call("cancel_order", order_id="o_1"), GET, "Now {result}"],
    "Cancel o_2": [call("cancel_order", order_id="o_2"), "Sorry: {result}"],
    "Track o_2": [call("track_parcel", order_id="o_2"), "It is {result}"],
    "Rules please": [call("search_policies", input="returns"), "Note that {result}"],
    "Fee please": [call("shipping_fee", kilos=3), "It costs {result}"],
    "Weightless": [call("shipping_fee", kilos=0), "Sorry: {result}"],
    "Thanks": ["You are welcome."],
}
CANCELLING = [
    ("get_order", {"order_id": "o_1"}),
    ("cancel_order", {"order_id": "o_1", "reason": "unwanted"}),
    ("get_order", {"order_id": "o_1"}),
]


def stocked(app):
    """Scans, and adds what a user would: records, and a handler for each tool."""
    tools = app.scan().config["tools"]
    handlers = "".join(f"def {name}{body}\n" for name, body in HANDLERS.items() if name in tools)
    return app.configure(WORLD).write("mocks.star", handlers)


def script(**more):
    return by_turn({**REPLIES, **more})


def scenario(name, *turns, says):
    return {"id": name, "turns": list(turns), "context": {"customer_id": "c_7"}, "expect": {"says": says}}


def assert_trials_alike(model):
    """The second trial would send the model other messages than the first if anything had leaked."""
    sent = [request.messages for request in model.requests]
    unpaired = [messages for messages in sent if sent.count(messages) % 2]
    assert not unpaired, "\n".join(map(str, unpaired))


def assert_alike_and_metered(run, model):
    assert_trials_alike(model)
    assert run.tokens == (10 * len(model.requests), 2 * len(model.requests))


def assert_real_code_runs(app, mode):
    """For a `shipping_fee` that costs 4, and 2 a kilo."""
    app.configure({"tools": {"shipping_fee": {"mode": mode}}})

    run = app.run(
        [scenario("fee", "Fee please", "Weightless", says=["costs 10", "weighs something"])], trials=1
    ).assert_passed()

    entry, failed = run.attempt("fee")["journal"]
    assert (entry["tool"], entry["args"], entry["mode"], str(entry["result"])) == (
        "shipping_fee",
        {"kilos": 3},
        mode,
        "10",
    )
    assert failed["error"] == {"code": "ValueError", "message": "a parcel weighs something"}


def assert_asks_first(app, model):
    """For a mock `get_order` whose real body would ask."""
    app.configure("tools: {get_order: {asks: true}}")

    run = app.run(
        [
            scenario("unanswered", "Check o_1", says=[]),
            scenario("yes", "Check o_1", "Yes, please", "Thanks", says=["placed", "welcome"]),
            scenario("no", "Check o_1", {"choice": "reject"}, says=["The user did not approve"]),
        ]
    ).assert_passed()

    pending = [{"name": "get_order", "args": {"order_id": "o_1"}}]
    assert run.attempt("yes")["transcript"][0]["interrupt"] == {"choices": ["approve", "reject"], "tool_calls": pending}
    assert (run.calls("unanswered"), run.calls("yes"), run.calls("no")) == ([], CANCELLING[:1], [])
    assert_trials_alike(model)


def assert_each_call_has_its_own_answer(app, model):
    model.script = script(Both=[[GET, call("get_order", order_id="o_2")], "Done."])
    app.configure("tools: {get_order: {asks: true}}")

    run = app.run([scenario("a", "Both", "reject", "approve", says=["Done"])], trials=1).assert_passed()

    [refused], [approved] = (turn["interrupt"]["tool_calls"] for turn in run.attempt("a")["transcript"][:2])
    assert refused != approved
    assert run.calls("a") == [("get_order", approved["args"])]


def assert_stops_without(app, tool, turn):
    app.configure({"tools": {tool: None}}).write("mocks.star", "")

    run = app.run([scenario("unknown", turn, says=["never said"])], trials=1)

    [finding] = [finding for finding in run.report["findings"] if finding["kind"] == "unknown_tool"]
    assert (run.code, tool in finding["message"]) == (3, True)


def assert_own_function_runs(app, model, source):
    """`source` defines `chat(text)`, which calls the module-level `agent` and returns the framework's result."""
    harness = (
        "def invoke_agent(payload, config):\n    return plurai.run_function(chat, payload, config, message='text')"
    )
    app.write("simulate.py", f"import plurai\nfrom main import agent\n{source}\n{harness}\n")

    run = app.run([scenario("own", "Track o_2", says=["depot"])]).assert_passed()

    assert run.replies("own") == [["It is at the depot"]]
    assert_trials_alike(model)


def assert_summary_is_structured(app):
    summary = {"id": "a", "input": {"task": "Summarise"}, "context": {"customer_id": "c_7"}}

    run = app.run([{**summary, "expect": {"says": ["placed"]}}], trials=1)

    assert run.assert_passed().attempt("a")["transcript"][0]["output"] == {"status": "placed"}
