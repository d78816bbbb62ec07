"""The sandbox package, which sends an agent's actions to the mock."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from agentforce.files import PLANNER, SCRIPT, VERSION, contents, replace
from agentforce.metadata import DeployError
from agentforce.project import HELLO, SUPPORT, TIMEOUT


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
