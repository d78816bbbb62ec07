"""Scanning an SFDX project."""

import json
import shutil

import pytest

from agentforce.files import KNOWLEDGE, PLANNER, SCRIPT, VERSION, replace
from agentforce.project import SUPPORT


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
