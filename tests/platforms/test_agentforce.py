"""Scans sample SFDX projects, deploys the sandbox package to a stand-in org, and runs the agent there."""

import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from agentforce.metadata import Action, DeployError
from agentforce.org import GREETING, Drop, Hang, Response, Use, agent_error, rest_error, said
from agentforce.project import HELLO, SUPPORT, TIMEOUT, Project, sample
from newcomer.guide import OWN_TESTS, Guide
from newcomer.support import Terminal

PLANNER = "genAiPlannerBundles/Order_Desk/Order_Desk.genAiPlannerBundle"
VERSION = "bots/Outfitters/v2.botVersion-meta.xml"
SCRIPT = "aiAuthoringBundles/Library/Library.agent"
KNOWLEDGE = "AnswerQuestionsWithKnowledge"


def replace(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def entity(record: dict) -> dict:
    kinds = {str: "str", int: "int", float: "float"}
    fields = {name: {"type": kinds[type(value)], "required": True} for name, value in record.items()}
    return {"fields": fields, "records": [record]}


@pytest.fixture
def unscanned(tmp_path, embedded) -> Iterator[Project]:
    with sample("outfitters", "EinsteinServiceAgent", tmp_path, embedded) as project:
        yield project


@pytest.fixture
def shop(unscanned) -> Project:
    """Scanned and given records. Its org still has the real actions."""
    unscanned.cli("scan")
    with unscanned.configure() as config:
        config["anonymize"] = False
        config["world_state"] = {"entity_types": {"order": entity({"id": "o_1", "status": "placed", "total": 42.5})}}
        config["tools"]["Get_Order"]["behavior"] = {"get": "order"}
        config["tools"]["Cancel_Order"]["behavior"] = {
            "update": "order",
            "where": {"status": "placed"},
            "set": {"status": "cancelled"},
        }
    return unscanned


@pytest.fixture
def mocked(shop) -> Project:
    shop.redirect()
    return shop


@pytest.fixture
def library(tmp_path, embedded) -> Iterator[Project]:
    with sample("library", "AgentforceEmployeeAgent", tmp_path, embedded) as project:
        project.cli("scan")
        yield project


def kinds(fields: dict) -> dict[str, str]:
    return {name: form if isinstance(form, str) else form["type"] for name, form in fields.items()}


class TestScan:
    def test_it_finds_shared_and_local_actions(self, unscanned):
        unscanned.cli("scan")
        config = unscanned.config()
        tools = config["tools"]

        assert config["agent"] == {"framework": "agentforce", "name": "Outfitters"}
        assert set(tools) == {"Get_Order", "Cancel_Order", "Create_Return", "Get_Store_Hours", KNOWLEDGE}
        assert {tool["mode"] for tool in tools.values()} == {"mock"}
        assert [name for name, tool in tools.items() if tool.get("needs_approval")] == ["Cancel_Order"]
        assert tools["Get_Order"]["descriptor"]["description"] == "Fetches an order"
        assert kinds(tools["Get_Order"]["descriptor"]["returns"]) == {"status": "str", "total": "float"}
        arguments = tools["Create_Return"]["descriptor"]["args"]
        assert kinds(arguments) == {"customerId": "str", "skus": "list", "parcels": "int", "collectOn": "date"}
        assert [name for name, form in arguments.items() if form.get("required") is False] == ["parcels", "collectOn"]
        assert tools[KNOWLEDGE]["behavior"] == {"corpus": True}
        assert not (unscanned.sim / "simulate.py").exists()
        assert unscanned.org.connections == 0

    def test_it_finds_variables_rules_and_instructions(self, shop):
        config = shop.config()

        context = kinds(config["agent_context"]["fields"])
        assert context == {"customerId": "str", "isVerified": "bool", "EndUserLanguage": "str"}
        assert config["guards"] == [
            {"name": "Verified", "description": "The customer is verified", "reads": ["Cancel_Order"]}
        ]
        assert config["knowledge"]["instructions"] == {
            "Orders": ["Look an order up before you change it."],
            "Returns": ["Ask which items are coming back."],
        }

    def test_the_mock_enforces_the_schemas(self, shop):
        def call(arguments: dict, code: int) -> dict:
            return shop.cli("call", "--local", "Create_Return", json.dumps(arguments), code=code)[0]

        assert "labelUrl" in call({"customerId": "c_1", "skus": ["tent"]}, 0)["result"]
        assert call({"customerId": "c_1", "skus": [7]}, 1)["error"]["code"] == "invalid_arguments"
        assert call({"skus": ["tent"]}, 1)["error"]["code"] == "invalid_arguments"

    def test_it_reads_agent_script(self, library):
        config = library.config()
        tools = config["tools"]

        assert config["agent"] == {"framework": "agentforce", "name": "Library"}
        assert set(tools) == {"get_loan", "renew_loan", "get_hours"}
        assert [name for name, tool in tools.items() if tool.get("needs_approval")] == ["renew_loan"]
        assert tools["get_loan"]["descriptor"]["description"] == 'Fetches a loan: its title and its "due" date'
        assert tools["renew_loan"]["descriptor"]["description"] == "Renews a loan.\ntarget: three more weeks"
        assert kinds(tools["get_loan"]["descriptor"]["returns"]) == {"title": "str", "renewals": "int"}
        assert kinds(tools["renew_loan"]["descriptor"]["args"]) == {"loan_id": "str", "notify": "list"}
        assert set(config["agent_context"]["fields"]) == {"EndUserLanguage", "member_id"}
        assert config["guards"] == [
            {"name": "loans.renew", "description": '@variables.member_id != ""', "reads": ["renew_loan"]}
        ]

    def test_it_takes_the_highest_version(self, unscanned):
        latest = unscanned.source / VERSION.replace("v2", "v10")
        shutil.copy(unscanned.source / VERSION, latest)
        replace(latest, "customerId", "shopperId")
        unscanned.cli("scan")

        assert "shopperId" in unscanned.config()["agent_context"]["fields"]

    def test_a_later_scan_keeps_modes_and_sees_drift(self, mocked):
        mocked.set_mode("Get_Store_Hours", "real")
        mocked.cli("scan", "--check")
        replace(mocked.source / "genAiFunctions/Get_Order/input/schema.json", "orderId", "order_id")
        assert "Get_Order" in mocked.cli("scan", "--check", code=1)[1]
        mocked.cli("scan")

        tools = mocked.config()["tools"]
        assert list(tools["Get_Order"]["descriptor"]["args"]) == ["order_id"]
        assert tools["Get_Store_Hours"]["mode"] == "real"

    def test_one_of_several_agents_must_be_named(self, unscanned):
        shutil.copytree(SUPPORT / "library/force-app", unscanned.root / "force-app", dirs_exist_ok=True)
        _, printed = unscanned.cli("scan", code=2)
        assert "Library" in printed
        assert "Outfitters" in printed

        unscanned.cli("scan", "--entry", "Library")
        unscanned.cli("scan")
        assert unscanned.config()["agent"]["name"] == "Library"

    def test_only_an_authoring_bundle_is_an_agent_script(self, unscanned):
        shutil.copy(SUPPORT / "library/force-app/main/default" / SCRIPT, unscanned.source / "Notes.agent")
        (unscanned.root / "package.json").write_text('{"name": "outfitters", "private": true}')
        unscanned.cli("scan")

        assert unscanned.config()["agent"]["name"] == "Outfitters"

    def test_an_output_may_be_named_type(self, unscanned):
        replace(unscanned.source / "genAiFunctions/Get_Store_Hours/output/schema.json", '"hours"', '"type"')
        unscanned.cli("scan")

        assert list(unscanned.cli("call", "--local", "Get_Store_Hours")[0]["result"]) == ["type"]

    def test_a_topic_with_no_source_is_an_error(self, unscanned):
        (unscanned.source / "genAiPlugins/Orders.genAiPlugin-meta.xml").unlink()

        assert "Orders" in unscanned.cli("scan", code=1)[1]

    def test_a_connected_agent_is_an_error(self, library):
        with (library.source / SCRIPT).open("a") as script:
            script.write('\nconnected_subagent fines:\n   description: "Takes payments"\n')

        assert "fines" in library.cli("scan", code=1)[1]
        assert "fines" in library.cli("agentforce", "sandbox", code=2)[1]

    @pytest.mark.parametrize("file", [PLANNER, "genAiFunctions/Get_Order/input/schema.json"])
    def test_a_broken_file_is_named_and_changes_nothing(self, shop, file):
        before = shop.config()
        (shop.source / file).write_text("<{")

        assert file in shop.cli("scan", code=2)[1]
        assert shop.config() == before


def inspect(package: Path) -> dict:
    assert (SUPPORT / "node_modules").is_dir(), "run `npm ci --prefix tests/platforms/agentforce`"
    env = {"PATH": os.environ["PATH"], "HOME": str(package.parents[2]), "SF_DISABLE_LOG_FILE": "true"}
    command = ["node", SUPPORT / "inspect.js"]
    return json.loads(subprocess.check_output(command, cwd=package, env=env, timeout=TIMEOUT))


class TestSandbox:
    def test_salesforces_library_resolves_it_and_its_apex_parses(self, shop):
        source = contents(shop.source)
        shop.cli("agentforce", "sandbox")
        found = inspect(shop.sandbox)

        assert found["errors"] == []
        assert {name for name in found["components"] if not name.startswith("ApexClass:Mockyard_")} == {
            "ApexClass:MockyardSession",
            "Bot:Outfitters",
            "GenAiFunction:Cancel_Order",
            "GenAiFunction:Get_Order",
            "GenAiFunction:Get_Store_Hours",
            "GenAiPlannerBundle:Order_Desk",
            "PermissionSet:Mockyard",
            "RemoteSiteSetting:Mockyard",
        }
        classes = list(shop.sandbox.rglob("Mockyard_*.cls"))
        assert len(classes) == 5
        assert max(len(path.stem) for path in classes) <= 40
        assert contents(shop.source) == source
        everything = b"".join(contents(shop.sandbox).values()).decode()
        assert "{{" not in everything
        for declaration in ("List<String> skus", "Date collectOn", "Decimal total", "AiCopilot.GenAiCitationInput "):
            assert declaration in everything

    def test_the_same_holds_for_agent_script(self, library):
        library.cli("agentforce", "sandbox")
        found = inspect(library.sandbox)
        assert found["errors"] == []
        assert "AiAuthoringBundle:Library" in found["components"]
        script = (library.sandbox / "force-app" / SCRIPT).read_text()
        assert script.count("with mockyardToken=@variables.mockyardToken") == 3
        assert "target: three more weeks" in script

        replace(library.sandbox / "force-app/classes/MockyardSession.cls", "return incoming", "return return")
        assert inspect(library.sandbox)["errors"]

    def test_a_script_may_lack_variables_and_give_inputs_inline(self, library):
        path = library.source / SCRIPT
        before, _, rest = path.read_text().partition("\nvariables:")
        path.write_text(before + "\nstart_agent" + rest.partition("start_agent")[2])
        replace(path, "look_up: @actions.get_loan", "look_up: @actions.get_loan with loan_id=...")
        library.redirect()

        assert library.org.versions["v2"].settable == {"mockyardUrl", "mockyardToken"}
        assert (library.sandbox / "force-app" / SCRIPT).read_text().count("with mockyardUrl=") == 3

    @pytest.mark.parametrize("schema", ["[]", '{"properties": []}'])
    def test_a_schema_of_the_wrong_form_is_named(self, shop, schema):
        (shop.source / "genAiFunctions/Get_Order/input/schema.json").write_text(schema)

        assert "Get_Order/input/schema.json" in shop.cli("agentforce", "sandbox", code=2)[1]

    def test_it_holds_no_secret_and_is_the_same_each_time(self, mocked):
        first = contents(mocked.sandbox)
        mocked.cli("agentforce", "sandbox")

        assert contents(mocked.sandbox) == first
        assert mocked.env["MOCKYARD_TOKEN"].encode() not in b"".join(first.values())

    def test_it_needs_a_service(self, shop):
        del shop.env["MOCKYARD_URL"], shop.env["MOCKYARD_TOKEN"]

        assert "MOCKYARD_URL" in shop.cli("agentforce", "sandbox", code=2)[1]

    def test_observe_is_refused(self, shop):
        shop.set_mode("Get_Order", "observe")

        assert "observe" in shop.cli("agentforce", "sandbox", code=2)[1]
        assert "observe" in shop.refusal(code=2)

    @pytest.mark.parametrize(
        ("old", "new", "named"), [("orderId", "Input:order", "Input:order"), ("textType", "objectType", "orderId")]
    )
    def test_a_parameter_that_apex_cannot_carry_is_refused(self, shop, old, new, named):
        replace(shop.source / "genAiFunctions/Get_Order/input/schema.json", old, new)

        assert named in shop.cli("agentforce", "sandbox", code=2)[1]
        assert not shop.sandbox.exists()

    def test_a_standard_action_with_no_source_can_only_be_real(self, shop):
        name = "EmployeeCopilot__QueryRecords"
        replace(shop.source / PLANNER, "Get_Store_Hours", name)
        shop.org.deploy(shop.root)
        shop.cli("scan")
        assert name in shop.cli("agentforce", "sandbox", code=2)[1]

        shop.set_mode(name, "real")
        shop.redirect()
        assert shop.run(HELLO)["tally"]["pass"] == 1

    @pytest.mark.parametrize(
        ("file", "old", "new"),
        [
            (PLANNER, "Orders.Get_Order.input_mockyardUrl", "Get_Order.input_mockyardUrl"),
            (VERSION, "mockyardToken", "token"),
            ("genAiFunctions/Get_Order/input/schema.json", "orderId", "id"),
        ],
    )
    def test_the_stand_in_refuses_wrong_metadata(self, mocked, file, old, new):
        replace(mocked.sandbox / "force-app" / file, old, new)

        with pytest.raises(DeployError):
            mocked.org.deploy(mocked.sandbox)


class TestCheck:
    def test_real_actions_are_refused(self, shop):
        printed = shop.refusal()

        assert "would reach the real" in printed
        for tool in shop.config()["tools"]:
            assert tool in printed

    def test_one_action_that_was_put_back_is_refused(self, mocked):
        mocked.org.versions["v2"].topics[-1].actions[1].kind = "flow"
        mocked.org.versions["v2"].topics[-1].actions[1].target = "Cancel_And_Refund"
        printed = mocked.refusal()

        assert "Cancel_And_Refund" in printed
        assert "Get_Order" not in printed

    def test_it_is_the_active_version_that_counts(self, library):
        library.redirect(activate=False)
        assert "Find_Loan" in library.refusal()

        library.org.active = "v2"
        assert library.run(HELLO)["tally"]["pass"] == 1

    def test_an_action_that_the_config_lacks_is_refused(self, mocked):
        action = Action("Refund_179", "Refund", "flow", "Pay_Back", False, [], [])
        mocked.org.versions["v2"].topics[0].actions.append(action)

        assert "Refund" in mocked.refusal()

    def test_a_standard_topic_is_refused(self, mocked):
        mocked.org.versions["v2"].standard.append("SvcCopilotTmpl__CaseManagement")

        assert "SvcCopilotTmpl__CaseManagement" in mocked.refusal()

    def test_a_missing_action_is_refused(self, mocked):
        mocked.org.versions["v2"].topics.pop()

        assert "Cancel_Order" in mocked.refusal()

    @pytest.mark.parametrize("prefix", ["MockyardSession", "Mockyard_CancelOrder"])
    def test_an_edited_class_is_refused(self, mocked, prefix):
        [name] = [name for name in mocked.org.files if name.startswith(f"classes/{prefix}") and name.endswith(".cls")]
        mocked.org.files[name] = mocked.org.files[name].replace("return ", "Refunds.pay(); return ")

        assert prefix in mocked.refusal()

    def test_a_dialog_that_runs_a_flow_is_refused(self, mocked):
        step = "<botSteps><botInvocation><invocationActionName>Log_Visit</invocationActionName></botInvocation>"
        version = mocked.org.versions["v2"]
        version.xml = version.xml.replace("</botDialogs>", f"{step}</botSteps></botDialogs>")

        assert "Log_Visit" in mocked.refusal()

    def test_variables_that_cannot_be_set_are_refused(self, mocked):
        replace(mocked.sandbox / "force-app" / VERSION, "External", "Internal")
        mocked.org.deploy(mocked.sandbox)

        assert "mockyardUrl" in mocked.refusal()

    @pytest.mark.parametrize(
        ("setting", "value", "words"),
        [
            ("is_sandbox", False, "sandbox"),
            ("active", None, "active"),
            ("bot", "Another", "Outfitters"),
            ("has_assigned_permissions", False, "permission set"),
        ],
    )
    def test_an_org_that_is_not_ready_is_refused(self, mocked, setting, value, words):
        setattr(mocked.org, setting, value)

        assert words in mocked.refusal()

    @pytest.mark.parametrize(
        "request_",
        ["Organization", "FROM BotVersion", "Soap", "GenAiPluginFunctionDef", "GenAiFunctionDefinition", "/query/"],
    )
    @pytest.mark.parametrize("response", [rest_error(403, "INSUFFICIENT_ACCESS", "no access"), Response(200, {})])
    def test_what_cannot_be_established_is_refused(self, mocked, request_, response):
        mocked.org.outages[request_] = response

        assert mocked.refusal()

    def test_a_listing_that_breaks_off_is_refused(self, mocked):
        mocked.org.outages["Organization"] = Response(200, {"done": False, "records": [{"IsSandbox": True}]})

        assert "Organization" in mocked.refusal()

    def test_a_class_that_the_source_cannot_vouch_for_is_refused(self, mocked):
        replace(mocked.source / PLANNER, "Get_Store_Hours", "Get_Order")
        [name] = [name for name in mocked.org.files if "GetStoreHours" in name and name.endswith(".cls")]
        mocked.org.files[name] = mocked.org.files[name].replace("return ", "Refunds.pay(); return ")

        assert "Get_Store_Hours" in mocked.refusal()

    def test_a_mock_on_loopback_is_refused_for_an_org_elsewhere(self, mocked):
        # No loopback address by name, and yet the stand-in's, so a request would be counted.
        mocked.env["SF_INSTANCE_URL"] = f"https://0.0.0.0:{mocked.org.port}"

        assert "cannot reach" in mocked.refusal()
        assert mocked.org.connections == 0

    def test_a_mock_that_is_no_remote_site_is_refused(self, mocked):
        del mocked.env["MOCKYARD_URL"], mocked.env["MOCKYARD_TOKEN"]
        printed = mocked.refusal()

        assert "cannot reach" in printed
        assert "Remote site" in printed

    @pytest.mark.parametrize("name", ["SF_INSTANCE_URL", "SF_AGENT_API_URL"])
    def test_secrets_are_not_sent_in_the_clear(self, mocked, name):
        mocked.env[name] = f"http://0.0.0.0:{mocked.org.port}"

        assert "https" in mocked.refusal(code=2)
        assert mocked.org.connections == 0

    @pytest.mark.parametrize("name", ["SF_INSTANCE_URL", "SF_CLIENT_ID", "SF_CLIENT_SECRET"])
    def test_a_missing_setting_is_named(self, mocked, name):
        del mocked.env[name]

        assert name in mocked.refusal(code=2)

    def test_wrong_credentials_stop_the_run(self, mocked):
        mocked.env["SF_CLIENT_ID"] = "another"

        assert "invalid client credentials" in mocked.refusal()

    def test_a_version_that_is_activated_meanwhile_stops_the_run(self, library):
        library.redirect()
        library.org.script["Hello"].append(lambda: setattr(library.org, "active", "v1"))
        library.plan(HELLO)

        assert "changed" in library.cli("run", "--trials", "3", "--jobs", "1", code=3)[1]
        assert len(library.org.conversations) == 1

    def test_a_real_action_runs_once_the_org_has_it_back(self, mocked):
        mocked.set_mode("Get_Store_Hours", "real")
        assert "Get_Store_Hours" in mocked.refusal()

        mocked.redirect()
        mocked.org.script["Hello"].append(Use("Get_Store_Hours"))
        mocked.run(HELLO)
        assert mocked.org.real_calls == ["StoreHours"]


class TestRun:
    def test_each_attempt_has_its_own_world(self, mocked):
        order = {"orderId": "o_1"}
        mocked.org.script["Cancel o_1"] = [Use("Orders.Get_Order", order), Use("Cancel_Order", order)]
        expect = {
            "actions": [{"tool": "Cancel_Order", "args": order}],
            "says": ["placed", "42.5", "cancelled"],
            "checks": [{"confirmed": "Cancel_Order"}],
        }
        scenario = {"id": "cancel", "turns": ["Cancel o_1", {"choice": "Yes"}], "expect": expect}
        report = mocked.run(scenario, options=("--trials", "4"))

        assert report["tally"] == {"pass": 4, "fail": 0, "error": 0}
        assert mocked.org.real_calls == []
        tokens = {conversation.variables["mockyardToken"] for conversation in mocked.org.conversations.values()}
        assert len(tokens - {mocked.env["MOCKYARD_TOKEN"]}) == 4
        assert mocked.transcript("cancel:0")[0]["interrupt"]["choices"] == ["Yes", "No"]

    def test_a_refused_confirmation_fails_a_scenario_that_needs_the_action(self, mocked):
        mocked.org.script["Cancel"] = [Use("Cancel_Order", {"orderId": "o_1"})]
        expect = {"actions": [{"tool": "Cancel_Order", "args": {"orderId": "o_1"}}]}
        report = mocked.run({"id": "cancel", "turns": ["Cancel", {"choice": False}], "expect": expect}, code=1)

        assert report["tally"]["fail"] == 1
        assert [each.heard for each in mocked.org.conversations.values()] == [["Cancel", "No"]]

    def test_context_becomes_variables_and_local_actions_are_mocked(self, mocked):
        mocked.org.script["Return it"] = [
            Use("Returns.Get_Order", {"orderId": "o_1"}),
            Use("Create_Return", {"skus": ["tent"]}),
            Use("Get_Store_Hours"),
        ]
        booked = {"tool": "Create_Return", "args": {"customerId": "c_9", "skus": ["tent"]}, "error": False}
        checks = [{"called": call} for call in (booked, "Get_Order", "Get_Store_Hours")]
        context = {"customerId": "c_9", "isVerified": True, "EndUserLanguage": "fr", "tier": "gold"}
        mocked.run({"id": "return", "turns": ["Return it"], "context": context, "expect": {"checks": checks}})

        [conversation] = mocked.org.conversations.values()
        sent = {name: value for name, value in conversation.variables.items() if not name.startswith("mockyard")}
        assert sent == {"customerId": "c_9", "isVerified": True, "$Context.EndUserLanguage": "fr"}
        assert mocked.org.real_calls == []

    def test_an_agent_script_runs(self, library):
        with library.configure() as config:
            config["world_state"] = {"entity_types": {"loan": entity({"id": "l_1", "title": "Emma", "renewals": 0})}}
            config["tools"]["renew_loan"]["behavior"] = {"update": "loan", "set": {"renewals": 1}}
        library.redirect()
        loan = {"loan_id": "l_1"}
        library.org.script["Renew"] = [Use("get_hours"), Use("get_loan", loan), Use("renew_loan", loan)]
        expect = {
            "actions": [{"tool": "renew_loan", "args": loan}],
            "says": ["Emma"],
            "checks": [{"called": "get_hours"}],
        }
        library.run({"id": "renew", "turns": ["Renew", "Yes"], "context": {"member_id": "m_1"}, "expect": expect})

        assert library.org.real_calls == []

    def test_a_mocks_error_reaches_the_agent(self, mocked):
        mocked.org.script["Find it"] = [Use("Get_Order", {"orderId": "o_2"})]
        mocked.run({"id": "absent", "turns": ["Find it"], "expect": {"says": ["not found"]}})

    def test_a_handlers_bug_is_not_measured(self, mocked):
        (mocked.sim / "mocks.star").write_text("def Get_Store_Hours(world):\n    return {}['hours']\n")
        mocked.org.script["Hello"].append(Use("Get_Store_Hours"))

        assert mocked.run(HELLO, code=3)["tally"]["error"] == 1

    def test_the_greeting_counts_only_when_the_agent_opens(self, mocked):
        mocked.run(HELLO, HELLO | {"id": "opens", "agent_opens": True})

        assert [turn["replies"] for turn in mocked.transcript("opens")] == [[GREETING], ["You are welcome here."]]
        assert [turn["replies"] for turn in mocked.transcript("hello")] == [["You are welcome here."]]

    def test_only_what_is_said_is_a_reply(self, mocked):
        mocked.org.script["Hello"] = [
            said("Working on it", "ProgressIndicator"),
            said("You are welcome."),
            said("Which order?", "Inquire"),
            {"type": "EndOfTurn"},
        ]
        mocked.run(HELLO)

        assert mocked.transcript("hello")[0]["replies"] == ["You are welcome.", "Which order?"]

    @pytest.mark.parametrize(("kind", "action"), [("Escalate", "escalate"), ("SessionEnded", "session_ended")])
    def test_nothing_is_sent_once_the_agent_has_left(self, mocked, kind, action):
        mocked.org.script["A person, please"] = [{"type": kind, "id": "1"}]
        expect = {"checks": [{"rendered": {"action": action}}]}
        mocked.run({"id": "leaves", "turns": ["A person, please", "Thanks"], "expect": expect})

        assert [each.heard for each in mocked.org.conversations.values()] == [["A person, please"]]

    @pytest.mark.parametrize(
        ("step", "verdict", "words"),
        [
            (said("No plan was found", "Failure"), "fail", "No plan was found"),
            (said("The gateway is down", "Error"), "error", "The gateway is down"),
            ({"type": "EndOfTurn"}, "error", ""),
            (agent_error(400, "BadRequestException", "Too long"), "error", "Too long"),
            (agent_error(423, "LockedException", "Another request is under way"), "error", "423"),
            (agent_error(429, "TooManyRequestsException", "Slow down"), "error", "429"),
            (agent_error(500, "TimeoutException", "No answer in 120 seconds"), "error", "120 seconds"),
            (Response(200, "<html>Down for maintenance</html>"), "error", ""),
            (Drop, "error", ""),
            (Hang, "fail", ""),
        ],
    )
    def test_a_failed_turn_gets_its_verdict_and_the_session_is_ended(self, mocked, step, verdict, words):
        mocked.org.script["Hello"] = [step]
        options = ("--timeout", "3") if step is Hang else ()
        [attempt] = mocked.run(HELLO, code={"fail": 1, "error": 3}[verdict], options=options)["attempts"]

        assert attempt["verdict"] == verdict
        assert words in json.dumps(attempt)
        assert [each.heard for each in mocked.org.conversations.values()] == [["Hello"]]

    def test_an_expired_token_is_renewed(self, mocked):
        mocked.org.script["Hello"].append(mocked.org.tokens.clear)
        mocked.run(HELLO | {"turns": ["Hello", "Hello"]})

        assert [each.heard for each in mocked.org.conversations.values()] == [["Hello", "Hello"]]

    @pytest.mark.parametrize(("status", "errors"), [(400, 0), (401, 0), (404, 0), (500, 2)])
    def test_a_session_that_cannot_start_stops_the_run_unless_that_may_pass(self, mocked, status, errors):
        mocked.org.outages["/agents/"] = agent_error(status, "Exception", "It cannot start")
        mocked.plan(HELLO)
        report, printed = mocked.cli("run", "--trials", "2", "--jobs", "1", code=3)

        assert "It cannot start" in printed
        assert (report.get("tally", {}).get("error") == 2) == bool(errors)

    def test_a_session_that_cannot_be_ended_changes_no_verdict(self, mocked):
        mocked.org.outages["DELETE"] = agent_error(500, "Exception", "It cannot end")
        mocked.plan(HELLO)

        assert mocked.cli("run")[0]["tally"]["pass"] == 1

    def test_ctrl_c_ends_the_session(self, mocked):
        mocked.org.script["Hello"] = [Hang]
        mocked.plan(HELLO)
        with mocked.start("run") as process:
            try:
                assert mocked.org.is_hanging.wait(TIMEOUT)
                process.send_signal(signal.SIGINT)
                process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()

        assert [each.was_deleted for each in mocked.org.conversations.values()] == [True]


def article(name: str, audience: str, answer: str, **fields: str) -> dict:
    flags = {f"IsVisibleIn{each}": each in ("App", audience) for each in ("App", "Csp", "Pkb", "Prm")}
    common = {"UrlName": name, "Title": name.title(), "Language": "en_US", "PublishStatus": "Online"}
    return common | flags | {"Answer__c": f"<p>{answer}</p>"} | fields


ARTICLES = [
    article("returns", "Pkb", "Boots can come back within thirty days."),
    article("../warranty", "Csp", "Tents are covered.", Note__c="Poles <9mm & pegs are not."),
    article("margins", "App", "Boots carry a markup of half."),
    article("wholesale", "Prm", "Partners pay less."),
    article("draft", "Pkb", "Boots are free.", PublishStatus="Draft"),
]
PUBLIC = {"returns.en_US.html", "___warranty.en_US.html"}
OTHERS = {"out_of_audience/margins.en_US.html", "out_of_audience/wholesale.en_US.html"}


def corpus(project: Project) -> set[str]:
    folder = project.sim / "rag_corpus/salesforce"
    return {path.relative_to(folder).as_posix() for path in contents(folder)}


@pytest.fixture
def fetch(shop) -> Callable[..., str]:
    shop.org.articles = ARTICLES

    def fetch(answer: str | None = None, code: int = 0) -> str:
        if answer:
            with shop.configure() as config:
                config["knowledge_out_of_audience"] = answer
        return shop.cli("agentforce", "knowledge", code=code)[1]

    return fetch


def at_a_terminal(project: Project, typed: str) -> str:
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    with project.start("agentforce", "knowledge", stdin=theirs, stderr=theirs) as process:
        try:
            assert process.wait(TIMEOUT) == 0
        finally:
            process.kill()
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


class TestKnowledge:
    @pytest.mark.parametrize(("answer", "check"), [("include", "says"), ("exclude", "never_says")])
    def test_the_agent_finds_only_what_the_key_allows(self, shop, fetch, answer, check):
        fetch(answer)
        shop.redirect()
        shop.org.script["Boots?"] = [Use(KNOWLEDGE, {"query": "boots"})]
        expect = {"says": ["thirty days"], "checks": [{check: ["markup"]}, {"never_says": ["free"]}]}

        assert shop.run({"id": "boots", "turns": ["Boots?"], "expect": expect})["tally"]["pass"] == 1

    def test_plain_fields_are_not_taken_for_markup(self, shop, fetch):
        fetch()
        hits, _ = shop.cli("corpus", "search", "--local", "pegs")

        assert "Poles <9mm & pegs are not." in hits["results"][0]["text"]

    def test_with_nobody_to_ask_they_are_left_out(self, shop, fetch):
        assert "knowledge_out_of_audience" in fetch()
        assert corpus(shop) == PUBLIC
        assert "knowledge_out_of_audience" not in shop.config()

    @pytest.mark.parametrize(
        ("typed", "key", "files"), [("y\n", "include", PUBLIC | OTHERS), ("n\n", "exclude", PUBLIC)]
    )
    def test_a_person_is_asked_once(self, shop, typed, key, files):
        shop.org.articles = ARTICLES

        assert "Include" in at_a_terminal(shop, typed)
        assert shop.config()["knowledge_out_of_audience"] == key
        assert corpus(shop) == files
        assert "Include" not in at_a_terminal(shop, "n\n")
        shop.cli("scan")
        assert shop.config()["knowledge_out_of_audience"] == key

    def test_an_employee_agent_may_read_them_all(self, library):
        library.org.articles = ARTICLES

        assert "Include" not in at_a_terminal(library, "n\n")
        assert corpus(library) == PUBLIC | {"margins.en_US.html", "wholesale.en_US.html"}

    def test_a_changed_answer_holds_back_a_run_until_they_are_fetched_again(self, mocked, fetch):
        fetch("include")
        (mocked.sim / "rag_corpus/ours.md").write_text("Ours stays.")
        with mocked.configure() as config:
            config["knowledge_out_of_audience"] = "exclude"
        assert "knowledge_out_of_audience" in mocked.refusal(code=2)

        fetch()
        assert corpus(mocked) == PUBLIC
        assert (mocked.sim / "rag_corpus/ours.md").exists()
        mocked.run(HELLO)

    def test_a_failed_fetch_keeps_the_corpus(self, shop, fetch):
        fetch()
        shop.org.outages["/query/"] = rest_error(503, "SERVER_UNAVAILABLE", "Try later")
        assert "Try later" in fetch(code=3)

        shop.org.articles = None
        assert "Knowledge" in fetch(code=3)
        assert corpus(shop) == PUBLIC


def test_the_guide(unscanned):
    org, env = unscanned.org, unscanned.env
    org.articles = ARTICLES
    org.script["Boots?"] = [Use(KNOWLEDGE, {"query": "boots"})]
    secrets = ("MOCKYARD_TOKEN", "SF_CLIENT_ID", "SF_CLIENT_SECRET")
    filled_in = {
        "https://mockyard.example.com": env["MOCKYARD_URL"],
        "https://acme--test.sandbox.my.salesforce.com": env["SF_INSTANCE_URL"],
        **{f"{name}=…": f"{name}={shlex.quote(env[name])}" for name in secrets},
    }
    with Guide("docs/agentforce.md", OWN_TESTS) as guide:
        commands = guide.block("mockyard scan", filled_in)
    terminal = Terminal.at(unscanned.root, {name: env[name] for name in ("HOME", "SF_AGENT_API_URL")})
    terminal = terminal.typing("- { id: boots, turns: ['Boots?'], expect: { says: [thirty days] } }")
    exports = "".join(line for line in commands.splitlines(keepends=True) if line.startswith("export "))
    before, after = commands.split("\n\n")

    terminal.run(before)
    org.deploy(unscanned.sandbox)
    with unscanned.configure() as config:
        config["anonymize"] = False  # At a terminal, `run` asks.

    assert "1 passed, 0 failed" in terminal.run(exports + after)
