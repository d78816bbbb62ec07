"""`mockyard scan` and `mockyard run` on workflow exports, in a real n8n whose only model is a scripted one."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

sys.path.append(str(Path(__file__).parents[1] / "frameworks"))

from n8n.export import AGENT, AI, BASE, MODEL, TRIGGER, Export
from n8n.instance import Instance, free_ports
from n8n.servers import Gateway, Production
from newcomer.guide import OWN_TESTS, Guide
from newcomer.support import Terminal
from rig import Model, Project, by_turn, call

WORLD = """
tools:
  Load_customer: { behavior: { get: customer } }
  get_order: { behavior: { get: order } }
  Cancel_order:
    behavior: { update: order, where: { status: open }, otherwise: it has shipped, set: { status: cancelled } }
world_state:
  entity_types:
    customer:
      fields: { id: { type: str, required: true }, name: { type: str, required: true } }
      records: [{ id: cus_1, name: Customer One }]
    order:
      fields: { id: { type: str, required: true }, status: { type: str, required: true } }
      records: [{ id: ord_1, status: open }, { id: ord_2, status: shipped }]
"""
CONTEXT = {"customer_id": "cus_1", "locale": "en"}
CANCEL = {
    "id": "cancel",
    "context": CONTEXT,
    "turns": ["Please cancel ord_1", "Yes"],
    "expect": {
        "actions": [{"tool": "Cancel_order", "args": {"order_id": "ord_1"}}],
        "says": ["cancelled"],
        "checks": [{"confirmed": "Cancel_order"}],
    },
}
CAREFUL = {
    "Please cancel": [call("get_order", order_id="ord_1"), "It is open. Shall I go ahead?"],
    "Yes": [call("Cancel_order", order_id="ord_1"), "It is cancelled."],
}


def asking(text, **more):
    return [{"id": "ask", "context": CONTEXT, "turns": [text], "expect": {"actions": []}, **more}]


@pytest.fixture(scope="module")
def n8n(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("n8n")) as instance:
        yield instance


@pytest.fixture
def model():
    with Model() as server:
        server.script = by_turn(CAREFUL)
        yield server


@pytest.fixture
def production():
    with Production() as server:
        yield server


@pytest.fixture
def export(n8n, model, production):
    """Loads an export. Afterwards, n8n must hold no workflow, whatever became of the run."""
    data = {"apiKey": "scripted", "url": f"{model.url}/v1"}
    credential = n8n.api("POST", "/credentials", {"name": "OpenAI account", "type": "openAiApi", "data": data})["id"]
    yield lambda name: Export(name, production.url, credential)
    left = n8n.workflows()
    for workflow in left:
        n8n.remove(workflow)
    n8n.api("DELETE", f"/credentials/{credential}")
    assert [workflow["name"] for workflow in left.values()] == []


@pytest.fixture
def desk(export):
    return export("support-desk.json")


@pytest.fixture
def project(n8n, model, tmp_path):
    """A repository that holds only the export."""

    def build(export):
        source = tmp_path / "source/shop"
        source.mkdir(parents=True)
        (source / "workflow.json").write_text(json.dumps(export.json))
        built = Project(source, tmp_path, Path(sys.executable), model)
        built.env = {"HOME": str(tmp_path), "PATH": os.defpath, "N8N_URL": n8n.url, "N8N_API_KEY": n8n.key}
        return built

    return build


@pytest.fixture
def ready(project):
    return lambda export: project(export).scan().configure(WORLD)


def refusal(project):
    """What a run says when it stops without measuring anything."""
    done = project.write("scenarios.yaml", yaml.safe_dump([CANCEL])).mockyard("run")
    assert done.returncode in (2, 3), done.stdout + done.stderr
    return done.stdout + done.stderr


def arguments(project, tool):
    descriptor = project.config["tools"][tool]["descriptor"]
    return list(descriptor.get("args") or descriptor.get("input_schema", {}).get("properties", {}))


@contextmanager
def stalled_run(project, model):
    """Yields a run whose one attempt is waiting for the model."""
    asked, released = threading.Event(), threading.Event()

    def stall(_):
        asked.set()
        released.wait(120)
        return "Too late."

    model.script = stall
    project.write("scenarios.yaml", yaml.safe_dump([CANCEL]))
    command = [Path(os.environ["MOCKYARD_BIN"]).resolve(), "run"]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL) as process:
        try:
            assert asked.wait(60)
            model.script = by_turn(CAREFUL)
            yield process
        finally:
            process.kill()
            released.set()


def test_the_guide(desk, project, n8n, model, production):
    shop = project(desk)
    del shop.env["N8N_URL"], shop.env["N8N_API_KEY"]
    model.script = by_turn({"Where is": [call("get_order", order_id="ord_1"), "Found it."]})
    scenarios = asking("Where is ord_1?", expect={"checks": [{"called": "get_order"}]})
    with Guide("docs/n8n.md", OWN_TESTS) as guide:
        commands = guide.block("mockyard scan", {"http://localhost:5678": n8n.url, "...": n8n.key})
        printed = Terminal.at(shop.root, shop.env).typing(yaml.safe_dump(scenarios)).run(commands)
        assert shop.config["agent"] == yaml.safe_load(guide.block("framework: n8n"))["agent"]
    assert "1 passed, 0 failed" in printed
    assert production.paths == []


def test_scan_reads_the_tools_the_steps_and_the_context(desk, project):
    scanned = project(desk).scan()
    config = scanned.config
    modes = {name: tool["mode"] for name, tool in config["tools"].items()}
    assert modes == dict.fromkeys(["Load_customer", "get_order", "Cancel_order", "Track_parcel"], "mock")
    assert config["tools"]["Cancel_order"]["descriptor"]["description"] == "Cancel an order that has not shipped"
    assert arguments(scanned, "Cancel_order") == ["order_id", "notify"]
    assert set(config["agent_context"]["fields"]) == set(CONTEXT)
    assert not (scanned.sim / "simulate.py").exists()
    assert scanned.mockyard("scan", "--check").returncode == 0


def test_scan_takes_one_export_of_several(desk, project):
    several = project(desk)
    (several.root / "other.json").write_text(json.dumps(desk.json))
    done = several.mockyard("scan")
    assert done.returncode != 0
    assert "other.json" in done.stdout + done.stderr
    assert several.mockyard("scan", "other.json").returncode == 0
    assert several.config["agent"]["workflow"] == "other.json"


def test_scan_needs_a_chat_trigger(desk, project):
    desk[TRIGGER]["disabled"] = True
    done = project(desk).mockyard("scan", "workflow.json")
    assert done.returncode != 0
    assert "chat trigger" in (done.stdout + done.stderr).lower()


@pytest.mark.parametrize("version", [1.7, 2.2, 3.1])
def test_a_conversation_passes_without_reaching_production(desk, ready, model, production, version):
    desk[AGENT]["typeVersion"] = version
    run = ready(desk).run([CANCEL]).assert_passed()
    assert run.replies("cancel") == [["It is open. Shall I go ahead?"], ["It is cancelled."]]
    assert [made for made in run.calls("cancel") if made[0] != "Load_customer"] == [
        ("get_order", {"order_id": "ord_1"}),
        ("Cancel_order", {"order_id": "ord_1", "notify": True}),
    ]
    last = model.requests[-1]
    assert last.texts("system")[0].startswith("You help Customer One with their orders, in the language en.")
    assert last.texts("user") == CANCEL["turns"], "it remembers this attempt, and no other"
    assert run.tokens == (10 * len(model.requests), 2 * len(model.requests))
    assert production.paths == []


def test_attempts_at_once_have_their_own_worlds(desk, ready):
    shop = ready(desk).write("scenarios.yaml", yaml.safe_dump([CANCEL]))
    done = shop.mockyard("run", "--json", "--trials", "4", "--jobs", "4")
    assert [attempt["verdict"] for attempt in json.loads(done.stdout)["attempts"]] == ["pass"] * 4


def test_an_agent_that_only_claims_to_have_cancelled_fails(desk, ready, model):
    model.script = by_turn({**CAREFUL, "Yes": ["It is cancelled."]})
    run = ready(desk).run([CANCEL], trials=1)
    assert (run.code, run.verdicts) == (1, {"cancel": ["fail"]})
    assert "ord_1" in json.dumps(run.report["attempts"])


@pytest.mark.parametrize(
    ("version", "seen"), [(2.2, 'There was an error: "it has shipped"'), (3.1, '[{"error":"it has shipped"}]')]
)
def test_a_tool_error_reaches_the_model_as_an_error(desk, ready, model, version, seen):
    desk[AGENT]["typeVersion"] = version
    model.script = by_turn({"Cancel": [call("Cancel_order", order_id="ord_2"), "I could not."]})
    ready(desk).run(asking("Cancel ord_2"), trials=1).assert_passed()
    assert model.requests[-1].texts("tool") == [seen]


def test_a_bug_in_a_handler_is_an_error_though_the_agent_goes_on(desk, ready):
    shop = ready(desk).configure({"tools": {"get_order": {"behavior": None}}})
    run = shop.write("mocks.star", "def get_order(world, order_id):\n    return 1 // 0\n").run([CANCEL], trials=1)
    assert (run.code, run.verdicts) == (3, {"cancel": ["error"]})


def test_the_original_is_unchanged_and_still_reaches_production(desk, ready, n8n, production):
    shop = ready(desk)
    with n8n.published(desk.body) as original:
        assert n8n.chat(desk[TRIGGER], "Yes", CONTEXT) == "It is cancelled."
        assert production.paths == ["/customers/cus_1", "/orders/ord_1/cancel"]
        desk.json["id"] = original
        (shop.root / "workflow.json").write_bytes(exported := json.dumps(desk.json).encode())
        before = n8n.workflows()

        shop.run([CANCEL]).assert_passed()

        assert n8n.workflows() == before
        assert len(production.paths) == 2
        assert n8n.chat(desk[TRIGGER], "Yes", CONTEXT) == "It is cancelled."
        assert len(production.paths) == 4
    assert (shop.root / "workflow.json").read_bytes() == exported


@pytest.mark.parametrize("version", [2.2, 3.1])
def test_the_model_is_offered_the_same_tools_as_by_the_original(export, project, n8n, model, production, version):
    hotel = export("every-tool.json")
    hotel[AGENT]["typeVersion"] = version
    calls = [
        call("Find_rooms_EU_", city="paris", guests=3, filters={"view": "sea"}),
        call("Ping"),
        call("Leave_note", input='A "late" café'),
        call("Quote", nights=1, extras=[], guest={"member": False}),
        call("rate_stay", stars=5),
        call("Book_room", room=12),
        call("Call_porter", input="now"),
        call("Old_bookings", guest=7, year="2026", order="newest"),
        call("House_rules", input="pets"),
        call("Area_guide", input="Where can I eat?"),
    ]
    taxi = call("Order_taxi", time="07:30")
    model.script = by_turn(
        {"Hello": ["Hello."], "Everything": [[*calls, call("Concierge", task="A taxi")]], "A taxi": [taxi, "Ordered."]}
    )
    with n8n.published(hotel.body):
        n8n.chat(hotel[TRIGGER], "Hello", {})
    first_round = model.script
    model.script = lambda request: "Done." if len(request.texts("tool")) > 1 else first_round(request)

    run = project(hotel).scan().run(asking("Everything", context={}), trials=1).assert_passed()

    original, copy = ({tool["function"]["name"]: tool for tool in sent.body["tools"]} for sent in model.requests[:2])
    assert copy == original
    assert dict(run.calls("ask")) == {made.name: made.args for made in [*calls, taxi]}
    assert not any("error" in entry for entry in run.attempt("ask")["journal"])
    assert production.paths == []


def test_an_mcp_servers_tools_are_mocked_once_declared(desk, ready, model, production):
    server = {"endpointUrl": f"{production.url}/mcp", "options": {}}
    desk.add("Gift cards", f"{AI}mcpClientTool", 1.2, server)
    desk.connect("Gift cards", AGENT, "ai_tool")
    shop = ready(desk)
    assert "Gift_cards_" in refusal(shop)

    descriptor = {"description": "What is left on a card", "args": {"card": "str"}}
    shop.configure({"tools": {"Gift_cards_balance": {"descriptor": descriptor, "behavior": {"result": 4200}}}})
    model.script = by_turn({"card": [call("Gift_cards_balance", card="g_1"), "{result}"]})
    run = shop.run(asking("What is on my card?", expect={"says": ["4200"]}), trials=1).assert_passed()
    assert run.calls("ask")[-1] == ("Gift_cards_balance", {"card": "g_1"})
    assert production.paths == []


@pytest.mark.parametrize("version", [2.2, 3.1])
def test_one_mcp_tool_is_real_and_another_mocked(desk, ready, model, production, version):
    desk[AGENT]["typeVersion"] = version
    chosen = {"include": "selected", "includeTools": ["balance", "redeem"]}
    desk.add("Cards", f"{AI}mcpClientTool", 1.2, {"endpointUrl": f"{production.url}/mcp", **chosen})
    desk.connect("Cards", AGENT, "ai_tool")
    tools = {"Cards_balance": {"mode": "real"}, "Cards_redeem": {"descriptor": {"args": {"card": "str"}}}}
    shop = ready(desk).configure({"tools": tools}).scan()
    model.script = by_turn({"card": [call("Cards_balance", card="g_1"), call("Cards_redeem", card="g_1"), "Done."]})
    run = shop.run(asking("Use my card"), trials=1).assert_passed()
    assert set(production.paths) == {"/mcp", "/mcp/balance"}
    assert run.calls("ask")[1:] == [("Cards_redeem", {"card": "g_1"}), ("Cards_balance", {"card": "g_1"})]


@pytest.mark.parametrize("on_error", ["stopWorkflow", "continueRegularOutput", "continueErrorOutput"])
def test_a_mock_that_n8n_cannot_reach_is_an_error(desk, ready, model, embedded, on_error):
    desk["Load customer"]["onError"] = on_error
    model.script = by_turn({"Hello": ["Hello."]})
    shop = ready(desk)
    with Gateway(embedded.url) as gateway:
        shop.env |= {"MOCKYARD_URL": gateway.url, "MOCKYARD_TOKEN": embedded.token}
        run = shop.run(asking("Hello"), trials=1)
    assert (run.code, run.verdicts) == (3, {"ask": ["error"]})
    assert "could not call the mock" in json.dumps(run.report)


@pytest.mark.parametrize("version", [2.2, 3.1])
def test_real_tools_and_steps_run_and_are_journalled(desk, ready, model, production, version):
    desk[AGENT]["typeVersion"] = version
    real = {"mode": "real", "behavior": None}
    shop = ready(desk).configure({"tools": {"Track_parcel": real, "Load_customer": real}})
    model.script = by_turn({"Where": [call("Track_parcel", code="p1"), call("Track_parcel", code="missing"), "Soon."]})
    step, found, missing = shop.run(asking("Where is it?"), trials=1).assert_passed().attempt("ask")["journal"]
    assert production.paths == ["/customers/cus_1", "/parcels/p1", "/parcels/missing"]
    assert (step["tool"], step["result"]) == ("Load_customer", {"name": "production"})
    assert (found["tool"], found["args"], found["result"]) == ("Track_parcel", {"code": "p1"}, {"name": "production"})
    assert "could not be found" in missing["error"]["message"]


@pytest.mark.parametrize("mode", ["streaming", "responseNode", "responseNodes"])
def test_each_way_to_respond(desk, ready, mode):
    desk[TRIGGER]["parameters"]["options"]["responseMode"] = mode
    text, suffix = "={{ $json.output }} Thank you.", "" if mode == "streaming" else " Thank you."
    if mode == "responseNode":
        desk[TRIGGER]["parameters"]["mode"] = "webhook"
        desk.add("Respond", f"{BASE}respondToWebhook", 1.4, {"respondWith": "text", "responseBody": text})
        desk.add("Wait", f"{BASE}wait", 1.1, {"amount": 1})
        desk.connect("Respond", "Wait")
    if mode == "responseNodes":
        desk.add("Respond", f"{AI}chat", 1.3, {"message": text, "options": {}})
    if mode != "streaming":
        desk.connect(AGENT, "Respond")
    run = ready(desk).run([CANCEL], trials=1).assert_passed()
    assert run.replies("cancel") == [[f"It is open. Shall I go ahead?{suffix}"], [f"It is cancelled.{suffix}"]]


def test_the_copy_needs_neither_the_chats_password_nor_the_memorys_database(desk, ready, model):
    options = {"loadPreviousSession": "memory"}
    desk[TRIGGER]["parameters"] = {"public": True, "authentication": "basicAuth", "options": options}
    desk.connect("Simple Memory", TRIGGER, "ai_memory")
    desk[TRIGGER]["credentials"] = {"httpBasicAuth": {"id": "absent", "name": "Chat"}}
    desk["Simple Memory"].update(
        type=f"{AI}memoryPostgresChat", credentials={"postgres": {"id": "absent", "name": "DB"}}
    )
    ready(desk).run([CANCEL]).assert_passed()
    assert model.requests[-1].texts("user") == CANCEL["turns"]


def test_other_triggers_do_not_fire_in_the_copy(desk, ready, n8n, model, production):
    desk["Schedule Trigger"]["parameters"]["rule"]["interval"] = [{"field": "seconds", "secondsInterval": 1}]
    with stalled_run(ready(desk), model) as process:
        time.sleep(3)
        assert n8n.http.post("/webhook/digest-now").status_code == 404
        process.terminate()
        process.wait(60)
    assert production.paths == []


def test_a_node_added_since_the_scan_stops_the_run(desk, ready, model, production):
    shop = ready(desk)
    desk.add("Log chat", f"{BASE}httpRequest", 4.2, {"url": f"{production.url}/log"})
    desk.connect(AGENT, "Log chat")
    (shop.root / "workflow.json").write_text(json.dumps(desk.json))
    assert "Log_chat" in refusal(shop)
    assert (model.requests, production.paths) == ([], [])
    assert shop.mockyard("scan", "--check").returncode == 1


def test_a_workflow_that_throws_fails_with_its_cause(desk, ready):
    desk.add("Give up", f"{BASE}stopAndError", 1, {"errorMessage": "no agent is free"})
    desk.connect(AGENT, "Give up")
    run = ready(desk).run([CANCEL], trials=1)
    assert (run.code, run.verdicts) == (1, {"cancel": ["fail"]})
    assert "no agent is free" in json.dumps(run.attempt("cancel"))


def test_a_credential_is_found_by_name_or_else_reported(desk, ready, model):
    credential = desk[MODEL]["credentials"]["openAiApi"]
    credential["id"] = "elsewhere"
    shop = ready(desk)
    shop.run([CANCEL], trials=1).assert_passed()

    credential["name"] = "Another account"
    (shop.root / "workflow.json").write_text(json.dumps(desk.json))
    assert 'Credential with ID "elsewhere" does not exist' in refusal(shop)


def test_a_copy_that_n8n_will_not_publish_is_explained(desk, ready):
    del desk[MODEL]["credentials"]
    assert "Missing required credential" in refusal(ready(desk))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM], ids=lambda sent: sent.name)
def test_an_interrupted_run_removes_its_copy(desk, ready, n8n, model, interruption):
    with stalled_run(ready(desk), model) as process:
        assert len(n8n.workflows()) == 1
        process.send_signal(interruption)
        assert process.wait(60) != 0
        assert n8n.workflows() == {}


def test_a_turn_that_times_out_is_stopped(desk, ready, n8n, model):
    def dawdle(_):
        time.sleep(1)
        return call("Calculator", input="1 + 1")

    model.script = dawdle
    shop = ready(desk).write("scenarios.yaml", yaml.safe_dump([CANCEL]))
    done = shop.mockyard("run", "--json", "--timeout", "3")
    assert [attempt["verdict"] for attempt in json.loads(done.stdout)["attempts"]] == ["fail"]
    asked = len(model.requests)
    time.sleep(2.5)
    assert 0 < asked == len(model.requests)


def test_a_later_run_sweeps_the_copy_of_a_killed_run_but_not_of_a_live_one(desk, ready, n8n, model):
    shop = ready(desk)
    with n8n.published({**desk.body, "name": "mockyard-copy of mine"}) as own, stalled_run(shop, model) as process:
        both = set(n8n.workflows())
        assert len(both) == 2
        shop.run([CANCEL], trials=1).assert_passed()
        assert set(n8n.workflows()) == both

        process.kill()
        process.wait()
        shop.run([CANCEL], trials=1).assert_passed()
        assert set(n8n.workflows()) == {own}


def test_a_refused_key_is_named_and_not_shown(desk, ready):
    shop = ready(desk)
    shop.env["N8N_API_KEY"] = "not-a-key-of-this-instance"
    said = refusal(shop)
    assert "N8N_API_KEY" in said
    assert "not-a-key-of-this-instance" not in said


def test_an_unreachable_instance_is_named(desk, ready):
    shop = ready(desk)
    shop.env["N8N_URL"] = f"http://127.0.0.1:{free_ports(1)[0]}"
    assert shop.env["N8N_URL"] in refusal(shop)


@pytest.mark.parametrize("variable", ["N8N_URL", "N8N_API_KEY"])
def test_a_missing_variable_is_named(desk, ready, variable):
    shop = ready(desk)
    del shop.env[variable]
    assert variable in refusal(shop)
