"""The guide's commands."""

import shlex

from newcomer.guide import OWN_TESTS, Guide
from newcomer.support import Terminal

from agentforce.articles import ARTICLES
from agentforce.files import KNOWLEDGE
from agentforce.org import Use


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
