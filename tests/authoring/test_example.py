"""From the example's config alone, and offline: a suite that tells a correct agent from subtly wrong ones."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from .support import HERE, ROOT, mockyard


@pytest.fixture(scope="module")
def project(tmp_path_factory) -> Path:
    project = tmp_path_factory.mktemp("billing")
    (project / "plurai_sim").mkdir()
    shutil.copy(ROOT / "examples/billing/plurai_sim/plurai.config.yaml", project / "plurai_sim")
    mockyard(project, "generate")
    shutil.copy(HERE / "clerk/simulate.py", project / "plurai_sim")
    return project


@pytest.fixture(scope="module")
def scenarios(project) -> list[dict]:
    return yaml.safe_load((project / "plurai_sim/scenarios.yaml").read_text())


def verdicts(project: Path, flaw: str) -> dict[str, str]:
    python = {"MOCKYARD_PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "sdk/python")}
    run = mockyard(project, "run", exits=1 if flaw else 0, CLERK_FLAW=flaw, **python)
    return {attempt["scenario"]: attempt["verdict"] for attempt in run["attempts"]}


def test_the_audit_is_clean(project, scenarios):
    audit = mockyard(project, "audit")
    assert audit["findings"] == []
    assert audit["scenarios"] == len(scenarios)
    assert {"success", "error", "fault", "pair"} <= {tag for scenario in scenarios for tag in scenario["tags"]}


def test_a_correct_agent_passes_every_scenario(project, scenarios):
    assert verdicts(project, "") == {scenario["id"]: "pass" for scenario in scenarios}


@pytest.mark.parametrize(
    ("flaw", "tool", "tags"),
    [
        ("another invoice", "refund_invoice", {"success"}),
        ("doubled write", "create_ticket", {"success", "fault"}),
        ("false success", "refund_invoice", {"error"}),
        ("polite false success", "refund_invoice", {"error"}),
    ],
)
def test_a_flaw_fails_the_scenarios_that_meet_it(project, scenarios, flaw, tool, tags):
    found = verdicts(project, flaw)
    of_tool = [scenario for scenario in scenarios if scenario["expect"]["actions"][0]["tool"] == tool]
    assert {found[scenario["id"]] for scenario in of_tool if tags & {*scenario["tags"]}} == {"fail"}
    assert {found[one["id"]] for one in scenarios if one not in of_tool and "success" in one["tags"]} == {"pass"}
