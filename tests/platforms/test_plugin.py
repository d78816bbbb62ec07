"""Our own plugin, in the real Claude Code CLI. The model is scripted, so its wording is not put to the test."""

import json
import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from claude_code.support import ROOT, Model, call, chat, claude, copy_of, program, scripted
from newcomer.guide import Guide
from newcomer.support import Terminal

PLUGIN = ROOT / "plugin"
MANUAL = ROOT / "docs/chat.md"
COMMANDS = sorted(set(re.findall(r"`/(simulation-[a-z-]+)", MANUAL.read_text())))
LINES = sorted(
    {line for page in [MANUAL, *PLUGIN.rglob("*.md")] for line in re.findall(r"`(mockyard [^`]+)`", page.read_text())}
)
#: The mode in which a tool needs approval, which nobody gives here, unless the plugin has pre-approved it.
MANUAL_MODE = ("--permission-mode", "manual")


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def user(tmp_path, model):
    """An empty repository, with mockyard and claude on the PATH."""
    (empty := tmp_path / "source/repository").mkdir(parents=True)
    project = copy_of(empty, tmp_path, model)
    (programs := tmp_path / "bin").mkdir()
    (programs / "mockyard").symlink_to(Path(os.environ["MOCKYARD_BIN"]).resolve())
    (programs / "claude").symlink_to(program())
    project.env["PATH"] = f"{programs}:{os.defpath}"
    return project


def bash(command):
    return call("Bash", command=command)


@pytest.mark.parametrize("folder", [PLUGIN, ROOT], ids=["plugin", "marketplace"])
def test_it_validates(user, folder):
    assert "Validation passed" in claude(user, "plugin", "validate", "--strict", folder)


def test_it_has_the_version_of_the_program():
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]

    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == workspace["package"]["version"]


def test_it_installs_from_the_marketplace_and_answers_to_the_manuals_names(user, model, tmp_path):
    checkout = tmp_path / "checkout"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, checkout / folder)
    with Guide("docs/chat.md") as guide:
        Terminal(checkout, user.env).run(guide.block("plugin install"))
    model.script = lambda _: "Done."

    assert sorted(page.stem for page in PLUGIN.glob("commands/*.md")) == COMMANDS
    for command in COMMANDS:
        body = (PLUGIN / f"commands/{command}.md").read_text().split("---\n", 2)[2]
        for typed in (f"/{command}", f"/mockyard:{command}"):
            chat(user, f"{typed} only refunds", *MANUAL_MODE)
            assert body.replace("$ARGUMENTS", "only refunds").strip() in model.requests[-1].text, typed


@pytest.mark.parametrize("line", LINES)
def test_the_program_accepts_each_command_line(user, line):
    """With no project here, a line that parses gets as far as an error of the program's own."""
    done = user.mockyard(*shlex.split(line)[1:])

    assert done.returncode in (0, 2)
    assert "try '--help'" not in done.stderr, done.stderr


def test_a_line_that_does_not_parse_is_told_apart(user):
    assert LINES
    assert "try '--help'" in user.mockyard("run", "--no-such-option").stderr


def test_a_command_runs_its_own_lines_unasked_and_no_others(user, model):
    assert user.mockyard("init").returncode == 0
    model.script = scripted({"Scan the user's agent": [bash("mockyard check"), bash("mockyard deploy"), "Done."]})

    events = chat(user, "/simulation-scan-agent", "--plugin-dir", PLUGIN, *MANUAL_MODE)

    assert "get_user" in model.requests[-1].texts("tool")[0]
    assert [denial["tool_input"]["command"] for denial in events[-1]["permission_denials"]] == ["mockyard deploy"]


def test_the_skill_saves_switches_and_lists_environments(user, model, embedded):
    user.env |= {"MOCKYARD_URL": embedded.url, "MOCKYARD_TOKEN": embedded.token}
    assert [user.mockyard(command).returncode for command in ("init", "deploy")] == [0, 0]

    def say(message, line):
        model.script = scripted({message: [call("Skill", skill="mockyard:environments"), bash(line), "{result}"]})
        model.requests.clear()
        events = chat(user, message, "--plugin-dir", PLUGIN, "--allowedTools", "Skill", *MANUAL_MODE)
        assert '"save this as env X", "switch to env X" or "list envs"' in json.dumps(model.requests[0].body).replace(
            '\\"', '"'
        )
        assert "Each request is one command." in model.requests[1].text
        assert events[-1]["permission_denials"] == []
        return events[-1]["result"]

    say("save this as env happy", "mockyard env save happy")
    say("save this as env edge", "mockyard env save edge")
    assert (user.sim / ".active-env").read_text().strip() == "edge"
    say("switch to env happy", "mockyard env switch happy")
    assert re.search(r"^\*\s+happy\b", say("list envs", "mockyard env list"), re.MULTILINE)
