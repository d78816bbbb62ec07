"""What is checked of the org before a run."""

import pytest

from agentforce.files import PLANNER, VERSION, replace
from agentforce.metadata import Action
from agentforce.org import Response, Use, rest_error
from agentforce.project import HELLO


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
