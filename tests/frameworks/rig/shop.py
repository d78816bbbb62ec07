"""The orders that most of the test agents look up and cancel."""

from rig.model import by_turn, call
from rig.project import Project, Run

GET_ORDER = """
def get_order(world, order_id):
    if order_id != "o_1":
        fail("no such order")
    return {"order_id": order_id, "status": "placed"}
"""
CANCEL_ORDER = """
def cancel_order(world, order_id):
    return {"order_id": order_id, "status": "cancelled"}
"""

REPLIES = {
    "Where is o_1?": [call("get_order", order_id="o_1"), "Found it."],
    "And o_9?": [call("get_order", order_id="o_9"), "I cannot find it."],
}
CONTEXT = {"user_name": "u_ada"}


def assert_two_lookups(app: Project, handlers: str = GET_ORDER) -> Run:
    """One finds its order and one fails. The model must see both, and nothing from the trial before."""
    app.model.script = by_turn({**REPLIES})
    app.model.requests.clear()

    run = app.write("mocks.star", handlers).run([{"id": "two", "turns": list(REPLIES), "context": CONTEXT}])

    assert run.assert_passed().calls("two") == [("get_order", {"order_id": "o_1"}), ("get_order", {"order_id": "o_9"})]
    assert run.replies("two") == [["Found it."], ["I cannot find it."]]
    assert len(app.model.requests) == 8
    first, found, second, failed = app.model.requests[4:]
    assert (first.texts("user"), first.texts("assistant")) == (["Where is o_1?"], [])
    assert "placed" in found.texts("tool")[-1]
    assert (second.texts("user"), second.texts("assistant")[-1]) == (list(REPLIES), "Found it.")
    assert "Error: no such order" in failed.texts("tool")[-1]
    return run


def assert_stops_without(app: Project, tool: str) -> None:
    """With the tool taken out of the config, a call of it must stop the run."""
    app.model.script = by_turn({"Go": [call(tool, order_id="o_1"), "Done."]})

    run = app.configure({"tools": {tool: None}}).run([{"id": "go", "turns": ["Go"], "context": CONTEXT}])

    assert run.code == 3
    assert f"the config lacks: {tool}" in str(run.report)
