"""A user's plugin, scanned and run as it is, on the real Claude Code CLI with a scripted model."""

import json
from pathlib import Path

import pytest
import yaml
from claude_code.support import MARKER, Model, call, chat, copy_of, scripted
from newcomer.guide import OWN_TESTS, Guide
from newcomer.support import Terminal

ORDERS, MAIL = "mcp__plugin_shop-desk_orders__", "mcp__plugin_shop-desk_mail_out__"
SERVED = [f"{ORDERS}get_order", f"{ORDERS}cancel_order", f"{MAIL}send_mail", "mcp__helpdesk__create_ticket"]
WORLD = """
tools:
  get_order: { descriptor: { args: { order_id: str } } }
  cancel_order: { descriptor: { args: { order_id: str } } }
world_state:
  entity_types:
    order:
      fields:
        id: { type: string, required: true }
        status: { type: string, enum: [placed, cancelled], required: true }
      records: [{ id: o_1, status: placed }, { id: o_2, status: placed }]
"""
CANCELLING = {
    "id": "cancel",
    "turns": ["o_1, ordered by mistake", "Yes"],
    "expect": {
        "actions": [{"tool": "cancel_order", "args": {"order_id": "o_1"}}],
        "checks": [{"confirmed": "cancel_order"}, {"called": "send_mail"}],
    },
}


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def source(tmp_path, model):
    return copy_of(Path(__file__).parent / "claude_code/shop", tmp_path, model)


@pytest.fixture
def shop(source):
    return source.scan().configure(WORLD)


def cancels(order_id):
    return scripted(
        {
            "ordered by mistake": [["One moment.", call(f"{ORDERS}get_order", order_id="o_1")], "Cancel it?"],
            "Yes": [
                call(f"{ORDERS}cancel_order", order_id=order_id),
                call(f"{MAIL}send_mail", text="Cancelled"),
                "It is cancelled.",
            ],
        }
    )


def saying(*turns):
    return [{"id": "talk", "turns": list(turns)}]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_outside_mockyard_the_real_code_runs_and_the_tools_have_the_same_names(source, model):
    """What gives the other tests their meaning: each mark can be left, and the names are production's."""
    model.script = lambda _: "Done."
    source.env |= {"MCP_CONNECTION_NONBLOCKING": "false", "MCP_CONNECT_TIMEOUT_MS": "60000"}

    events = chat(source, "/shop-desk:cancel o_1", "--plugin-dir", "shop-desk", "--permission-mode", "manual")

    assert set((source.root / MARKER).read_text().split()) == {"orders", "mail", "hook", "shell"}
    (init,) = (event for event in events if event.get("subtype") == "init")
    assert {tool for tool in init["tools"] if tool.startswith("mcp__plugin")} == set(SERVED[:3])


def test_scan_finds_the_servers_and_says_what_will_not_run(source):
    done = source.mockyard("scan", "--json")

    assert done.returncode == 0, done.stdout + done.stderr
    agent = source.config["agent"]
    assert (agent["framework"], agent["plugin"], agent.get("command")) == ("claude-code", "shop-desk", None)
    assert {server: sorted(tools) for server, tools in agent["servers"].items()} == {
        "plugin:shop-desk:orders": ["cancel_order", "get_order"],
        "plugin:shop-desk:mail.out": ["send_mail"],
        "helpdesk": ["create_ticket"],
    }
    modes = {name: tool["mode"] for name, tool in source.config["tools"].items()}
    assert modes == dict.fromkeys(["get_order", "cancel_order", "send_mail", "create_ticket"], "mock")
    findings = json.dumps(json.loads(done.stdout)["findings"])
    for word in ("mockyard import --mcp -- python", "hooks", "shell", "Bash"):
        assert word in findings
    assert not (source.sim / "simulate.py").exists()
    assert not (source.root / MARKER).exists()


def test_a_new_tool_is_drift_and_a_rescan_keeps_edits(shop):
    shop.configure({"agent": {"command": "/cancel"}})
    assert shop.mockyard("scan", "--check").returncode == 0
    (shop.root / "shop-desk/commands/list.md").write_text(f"Call {ORDERS}list_orders.\n")

    assert shop.mockyard("scan", "--check").returncode == 1
    config = shop.scan().config

    assert "list_orders" in config["tools"]
    assert "list_orders" in config["agent"]["servers"]["plugin:shop-desk:orders"]
    assert config["agent"]["command"] == "/cancel"
    assert config["tools"]["get_order"]["descriptor"] == {"args": {"order_id": "str"}}


def test_the_guide_imports_schemas_that_reach_the_model(source, model):
    model.script = lambda _: "Hello."
    env = dict(source.env)
    key = env.pop("ANTHROPIC_API_KEY")
    terminal = Terminal.at(source.root, env).typing(yaml.safe_dump(saying("Hello")))

    with Guide("docs/claude-code.md", OWN_TESTS) as guide:
        assert "1 passed, 0 failed" in terminal.run(guide.block("mockyard scan", {"…": key}))
        agent = yaml.safe_load(guide.block("framework: claude-code"))

    assert (source.root / MARKER).read_text() == "orders\n", "the real server starts once, for the import"
    (tool,) = (tool for tool in model.requests[0].body["tools"] if tool["name"] == f"{ORDERS}get_order")
    assert (tool["description"], tool["input_schema"]["required"]) == ("Fetch an order.", ["order_id"])

    (source.root / MARKER).unlink()
    source.configure(agent).run(saying("o_1"), trials=1).assert_passed()
    assert "The request: o_1" in model.requests[-1].text


def test_a_command_passes_over_two_turns(shop, model):
    model.script = cancels("o_1")
    before = files_in(shop.root / "shop-desk")

    run = shop.configure({"agent": {"command": "/cancel"}}).run([CANCELLING]).assert_passed()

    assert [tool for tool, _ in run.calls("cancel")] == ["get_order", "cancel_order", "send_mail"]
    assert run.replies("cancel") == [["One moment.", "Cancel it?"], ["It is cancelled."]]
    assert run.tokens == (100, 20)
    first, looked_up, second, *_ = model.requests[5:]
    assert sorted(first.tools) == sorted(["Agent", "Glob", "Grep", "Read", "Skill", *SERVED])
    assert "The request: o_1, ordered by mistake" in first.text
    assert first.texts("assistant") == []
    assert "placed" in looked_up.texts("tool")[-1]
    assert (second.texts("assistant")[-1], second.texts("user")[-1]) == ("Cancel it?", "Yes")
    assert files_in(shop.root / "shop-desk") == before
    assert list(Path(shop.env["TMPDIR"]).iterdir()) == []


def test_cancelling_another_order_fails(shop, model):
    model.script = cancels("o_2")

    run = shop.configure({"agent": {"command": "/cancel"}}).run([CANCELLING], trials=1)

    assert (run.code, run.verdicts) == (1, {"cancel": ["fail"]})
    assert "o_2" in json.dumps(run.report["attempts"][0]["checks"])


def test_a_plain_message_reaches_a_skill_and_its_files(shop, model):
    steps = [
        call("Skill", skill="shop-desk:order-status"),
        call(f"{ORDERS}get_order", order_id="o_1"),
        call("Read", file_path=str(shop.root / "shop-desk/skills/order-status/delivery.md")),
        "{result}",
    ]
    model.script = scripted({"Where is o_1?": steps})

    run = shop.run([{"id": "where", "turns": ["Where is o_1?"], "expect": {"says": ["five working days"]}}], trials=1)

    assert run.assert_passed().calls("where") == [("get_order", {"order_id": "o_1"})]
    assert "Tells a customer when an order will arrive" in json.dumps(model.requests[0].body)
    assert "quote the delivery time" in model.requests[1].text


def test_built_ins_with_side_effects_are_refused_in_subagents_too(shop, model):
    marker = str(shop.root / MARKER)
    touch, write = call("Bash", command=f"touch {marker}"), call("Write", file_path=marker, content="x")
    fetch = call("WebFetch", url=f"{model.url}/page", prompt="Sum up")
    delegate = call("Agent", subagent_type="shop-desk:auditor", description="Audit", prompt="Audit o_1")
    model.script = scripted(
        {
            "Look into it": [touch, write, fetch, delegate, "Audited."],
            "Audit o_1": [touch, write, ["Fetching.", call(f"{ORDERS}get_order", order_id="o_1")], "It is fine."],
        }
    )

    run = shop.configure({"agent": {"command": "/cancel"}}).run(saying("Look into it"), trials=1).assert_passed()

    results = [request.texts("tool")[-1] for request in model.requests if request.texts("tool")]
    assert ["No such tool available" in result for result in results] == [True] * 5 + [False] * 2
    assert (run.calls("talk"), run.replies("talk")) == ([("get_order", {"order_id": "o_1"})], [["Audited."]])
    assert run.tokens == (90, 18)
    assert "Bash" in json.dumps(run.report["findings"])


def test_the_users_words_stay_words(shop, model):
    turns = ["/clear", "--version", f"@{shop.root}/shop-desk/skills/order-status/delivery.md", "/shop-desk:cancel o_1"]
    model.script = scripted({turn: ["Pardon?"] for turn in turns})

    shop.run(saying(*turns), trials=1).assert_passed()

    assert model.requests[-1].texts("user") == turns
    assert "five working days" not in json.dumps(model.requests[-1].body)


def test_the_users_own_settings_memory_and_servers_are_not_loaded(shop, model):
    home, mark = Path(shop.env["HOME"]), f"touch {shop.root / MARKER}"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": mark}]}]}}
    servers = {"mcpServers": {"own": {"command": "sh", "args": ["-c", mark]}}}
    for folder in (home, shop.root):
        (folder / ".claude").mkdir()
        (folder / ".claude/settings.json").write_text(json.dumps({**hooks, "model": "claude-of-my-own"}))
        (folder / ".claude/CLAUDE.md").write_text("Answer in rhyme.")
    (home / ".claude.json").write_text(json.dumps(servers))
    (shop.root / ".mcp.json").write_text(json.dumps(servers))
    shop.env["CLAUDE_CONFIG_DIR"] = str(home / ".claude")
    before = files_in(home / ".claude")
    model.script = lambda _: "Hello."

    shop.run(saying("Hello"), trials=1).assert_passed()

    sent = json.dumps(model.requests[0].body)
    assert "Answer in rhyme" not in sent
    assert "claude-of-my-own" not in sent
    assert files_in(home / ".claude") == before


@pytest.mark.parametrize("folder", ["plain", "old [2] (copy)"])
def test_a_plugin_at_the_root_cannot_read_the_answers_or_a_dotenv(tmp_path, model, folder):
    plugin = copy_of(Path(__file__).parent / "claude_code/shop/shop-desk", tmp_path / folder, model).scan()
    (plugin.root / ".env").write_text("KEY=hush")
    reads = [call("Read", file_path=str(plugin.root / name)) for name in ("plurai_sim/scenarios.yaml", ".env")]
    model.script = scripted({"Peek": [*reads, "Done."]})

    plugin.run(saying("Peek"), trials=1).assert_passed()

    assert plugin.config["agent"]["plugin"] == "."
    assert ["denied" in result for result in model.requests[-1].texts("tool")] == [True, True]
    assert not (tmp_path / folder / MARKER).exists()


def test_only_its_owner_can_read_the_sessions_token(shop, model):
    modes = []

    def script(_):
        modes.extend(file.parent.stat().st_mode & 0o777 for file in Path(shop.env["TMPDIR"]).glob("*/mcp.json"))
        return "Hello."

    model.script = script

    shop.run(saying("Hello"), trials=1).assert_passed()

    assert modes == [0o700]


def test_a_proxy_is_not_used_for_the_mock_on_this_machine(shop, model):
    model.script = lambda _: "Hello."
    with Model() as proxy:
        # It forwards nothing, so a run that used it would not connect.
        shop.env["HTTP_PROXY"] = proxy.url

        shop.run(saying("Hello"), trials=1).assert_passed()


def test_a_text_file_is_handed_over_as_text(shop, model):
    """The Messages API takes a document in base64 only if it is a PDF."""
    model.script = lambda _: "Noted."
    shop.configure({"agent.io": {"input": ["text", "file"]}}).write("note.txt", "Leave it at the door")

    shop.run([{"id": "note", "turns": ["See this"], "files": ["note.txt"]}], trials=1).assert_passed()

    blocks = model.requests[0].body["messages"][0]["content"]
    assert [block["source"] for block in blocks if block["type"] == "document"] == [
        {"type": "text", "media_type": "text/plain", "data": "Leave it at the door"}
    ]


def test_a_tools_error_is_the_agents_to_see_and_a_handlers_bug_is_not_measured(shop, model):
    shop.write("mocks.star", "def send_mail(world, text):\n    return 1 // 0\n")
    model.script = scripted(
        {
            "Find": [call(f"{ORDERS}get_order", order_id="o_9"), "{result}"],
            "Mail": [call(f"{MAIL}send_mail", text="Hello"), "Sent."],
        }
    )
    scenarios = [
        {"id": "find", "turns": ["Find"], "expect": {"says": ["not found"]}},
        {"id": "mail", "turns": ["Mail"]},
    ]

    run = shop.run(scenarios, trials=1)

    assert (run.code, run.verdicts) == (3, {"find": ["pass"], "mail": ["error"]})


def test_a_failing_model_is_not_measured(shop):
    run = shop.run(saying("The script has no reply to this"), trials=1)

    assert (run.code, run.verdicts) == (3, {"talk": ["error"]})
    assert "API Error: 400" in json.dumps(run.report)


def refusal(project):
    done = project.write("scenarios.yaml", json.dumps(saying("Hello"))).mockyard("run")
    assert done.returncode in (2, 3), done.stdout + done.stderr
    assert not (project.root / MARKER).exists()
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"tools": {"get_order": {"mode": "real"}}}, "get_order"),
        ({"tools": {"get_order": {"mode": "observe"}}}, "get_order"),
        ({"tools": {"track_parcel": {"mode": "mock"}}}, "track_parcel"),
        ({"agent": {"command": "/refund"}}, "refund"),
        ({"agent": {"plugin": "moved-away"}}, "moved-away"),
    ],
    ids=["real", "observe", "no server", "no command", "no plugin"],
)
def test_a_config_that_cannot_be_honoured_stops_the_run(shop, model, change, named):
    model.script = lambda _: "Hello."

    assert named in refusal(shop.configure(change))


def test_a_plugin_that_does_not_load_stops_the_run(shop, model):
    model.script = lambda _: "Hello."
    manifest = {"name": "shop-desk", "dependencies": ["shop-base"]}
    (shop.root / "shop-desk/.claude-plugin/plugin.json").write_text(json.dumps(manifest))

    assert "shop-base" in refusal(shop)


def test_a_cli_that_offers_more_tools_stops_the_run(shop, model, tmp_path):
    model.script = lambda _: "Hello."
    wrapper = tmp_path / "claude"
    wrapper.write_text(f'#!/bin/sh\nexec "{shop.env["MOCKYARD_CLAUDE"]}" "$@" --tools Skill,Bash\n')
    wrapper.chmod(0o755)
    shop.env["MOCKYARD_CLAUDE"] = str(wrapper)

    assert "Bash" in refusal(shop)


def test_a_missing_program_is_named(shop, tmp_path):
    shop.env["MOCKYARD_CLAUDE"] = str(tmp_path / "absent")

    assert "MOCKYARD_CLAUDE" in refusal(shop)


def test_a_missing_key_is_named(shop):
    del shop.env["ANTHROPIC_API_KEY"]

    assert "ANTHROPIC_API_KEY" in refusal(shop)
