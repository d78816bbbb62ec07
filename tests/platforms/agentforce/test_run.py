"""Running the agent in a stand-in org."""

import json
import signal

import pytest

from agentforce.files import entity
from agentforce.org import GREETING, Drop, Hang, Response, Use, agent_error, said
from agentforce.project import HELLO, TIMEOUT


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
