"""A release is packed here, and installed outside the checkout as docs/install.md says."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from .guide import Guide
from .support import ROOT, Terminal, binary

HERE = Path(__file__).parent
SCENARIO = """
- id: upgrade
  turns: [Move u_1 to pro]
  expect: { actions: [{ tool: update_user, args: { user_id: u_1, plan: pro } }], says: [pro] }
"""


def block(words: str) -> str:
    return Guide("docs/install.md").block(words)


@pytest.fixture(scope="module")
def release(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """The variables that the page asks for. A file URL stands in for GitHub."""
    out = tmp_path_factory.mktemp("release")
    target = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    # A debug binary is large, so gzip is told to hurry.
    pack, env = ROOT / "release/pack", os.environ | {"CARGO_NET_OFFLINE": "true", "GZIP": "-1"}
    jobs = [["archive", str(out), str(binary()), target], ["wheel", str(out)], ["npm", str(out)]]
    processes = [subprocess.Popen([pack, *job], env=env) for job in jobs]
    assert [process.wait() for process in processes] == [0, 0, 0]
    subprocess.run([pack, "checksums", out], check=True)
    return {"RELEASE": out.as_uri(), "TARGET": target}


@pytest.fixture(scope="module")
def installed(release: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Terminal:
    terminal = Terminal.open(tmp_path_factory.mktemp("home"), with_mockyard=False).export(**release)
    assert f"mockyard-{release['TARGET']}.tar.gz: OK" in terminal.run(block("SHA256SUMS"))
    return terminal


def project(terminal: Terminal, agent: str) -> Terminal:
    terminal.run("mockyard init")
    terminal.copy(HERE / agent)
    terminal.write("plurai_sim/scenarios.yaml", SCENARIO)
    return terminal


def verdicts(terminal: Terminal) -> list[str]:
    return [attempt["verdict"] for attempt in json.loads(terminal.run("mockyard run --json"))["attempts"]]


@pytest.mark.parametrize("agent", ["desk", "node_desk"])
def test_the_archive_alone_runs_an_agent(installed: Terminal, agent: str) -> None:
    assert verdicts(project(installed.cd(agent), agent)) == ["pass"]


def test_the_archive_has_licences_and_completions(installed: Terminal) -> None:
    unpacked = installed.cd(f"mockyard-{installed.env['TARGET']}")
    assert unpacked.read("LICENSE") == (ROOT / "LICENSE").read_text()
    assert b"\nstarlark " in (unpacked.folder / "THIRD-PARTY-LICENSES").read_bytes()
    installed.run(block("completions bash"))
    unpacked.run("""
        cmp completions/_mockyard ~/.zfunc/_mockyard
        cmp completions/mockyard.fish ~/.config/fish/completions/mockyard.fish
        cmp completions/mockyard.bash ~/.local/share/bash-completion/completions/mockyard
    """)
    completed = unpacked.run("""
        source completions/mockyard.bash
        COMP_WORDS=(mockyard env sw) COMP_CWORD=2
        _mockyard mockyard sw env
        echo "${COMPREPLY[@]}"
    """)
    assert completed.split() == ["switch"]


def test_the_wheel_runs_an_agent_and_opens_sessions(installed: Terminal) -> None:
    terminal = project(installed.cd("wheel"), "desk")
    # This pip installs into the new environment, which saves giving that one its own.
    terminal.run(f"{sys.executable} -m venv --without-pip .venv")
    pip = f'pip() {{ {sys.executable} -m pip --python .venv "$@" --no-index; }}\n'
    terminal.run(pip + block("pip install"))
    assert verdicts(terminal) == ["pass"]
    program = """
from plurai import Environment
with Environment().open() as session:
    session.call("update_user", user_id="u_1", plan="pro")
    print(session.changes()["user"]["u_1"]["plan"])
"""
    with terminal.serving() as client:
        client.write("own.py", program)
        client.run("mockyard deploy")
        assert client.run(".venv/bin/python own.py") == "pro\n"


def test_the_npm_tarball_runs_an_agent_and_opens_sessions(installed: Terminal) -> None:
    terminal = project(installed.cd("tarball"), "node_desk").export(npm_config_offline="true")
    terminal.write("package.json", "{}")
    terminal.run(block("npm install"))
    assert verdicts(terminal) == ["pass"]
    program = """
import { Environment } from "mockyard";
const session = await new Environment().open();
await session.call("update_user", { user_id: "u_1", plan: "pro" });
console.log((await session.changes()).user.u_1.plan);
await session.close();
"""
    with terminal.serving() as client:
        client.write("own.mjs", program)
        client.run("mockyard deploy")
        assert client.run("node own.mjs") == "pro\n"


def test_the_ci_example_installs_the_binary(release: dict[str, str], tmp_path: Path) -> None:
    step = re.search(r"run: \|\n((?: {10}.*\n)+)", Guide("docs/running.md").block("jobs:"))
    assert step
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_PATH": str(tmp_path / "path")}
    terminal = Terminal.open(tmp_path, with_mockyard=False).export(**release, **runner)
    terminal.run(textwrap.dedent(step[1]).replace("x86_64-unknown-linux-gnu", release["TARGET"]))
    assert terminal.run('PATH=$(cat "$GITHUB_PATH") mockyard --version').startswith("mockyard ")


def test_the_workflows_and_the_script_pass_their_linters(tmp_path: Path) -> None:
    example = tmp_path / "example.yml"
    example.write_text(Guide("docs/running.md").block("jobs:"))
    subprocess.run(["actionlint", ROOT / ".github/workflows/release.yml", example], check=True)
    subprocess.run(["shellcheck", ROOT / "release/pack"], check=True)


def test_the_binary_and_both_sdks_have_one_version(installed: Terminal) -> None:
    version = installed.run("mockyard --version").split()[1]
    assert re.findall(r"mockyard-(\d[\d.]*\d)", installed.read("SHA256SUMS")) == [version, version]
