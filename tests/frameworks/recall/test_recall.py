"""The scan on three published packages of tools, against each framework's own introspection. `-s` shows the figures."""

import json
import subprocess
from pathlib import Path

import pytest
from rig import Project
from rig.venvs import python_for

#: The environment that holds each package.
PACKAGES = {"crewai_tools": "crewai", "strands_tools": "strands", "langchain_community": "recall"}


def argument_names(tool):
    descriptor = tool.get("descriptor") or {}
    return set(descriptor.get("args") or (descriptor.get("input_schema") or {}).get("properties") or ())


def pair_up(known, scanned):
    """Each scanned definition answers for one tool of its name and file, by preference one with its arguments."""
    pairs, missed, extra = [], list(known), list(scanned)
    for must_agree in (True, False):
        for tool in list(missed):
            same = (found for found in extra if (found["name"], found["file"]) == (tool["name"], tool["file"]))
            found = next((found for found in same if not must_agree or agree(tool, found)), None)
            if found:
                pairs.append((tool, found))
                missed.remove(tool)
                extra.remove(found)
    return pairs, missed, extra


def agree(tool, found):
    return tool["args"] is not None and set(tool["args"]) == argument_names(found)


def show(title, lines):
    print(f"  {title}: {len(lines)}", *(f"    {line}" for line in lines), sep="\n")


@pytest.mark.parametrize("package", PACKAGES)
def test_the_scan_finds_95_percent_of_the_tools(package, tmp_path, model):
    python, listing = python_for(PACKAGES[package]), tmp_path / "tools.json"
    app = Project(Path(__file__).parent, tmp_path, python, model)
    command = [python, "introspect.py", package, listing]
    subprocess.run(command, cwd=app.root, env=app.env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    truth = json.loads(listing.read_text())

    done = app.mockyard("scan", "--list", "--json", truth["folder"])

    assert done.returncode == 0, done.stdout + done.stderr
    pairs, missed, extra = pair_up(truth["tools"], json.loads(done.stdout)["tools"])
    comparable = [(tool, found) for tool, found in pairs if tool["args"] is not None]
    wrong = [(tool, found) for tool, found in comparable if not agree(tool, found)]
    total, right = len(truth["tools"]), len(comparable) - len(wrong)
    print(f"\n{package}: found {len(pairs)} of {total} tools ({len(pairs) / total:.1%})")
    print(f"  argument names match in {right} of {len(comparable)} ({right / max(len(comparable), 1):.1%})")
    show("missed", [f"{tool['name']} in {tool['file']}" for tool in missed])
    show("other arguments", [f"{t['name']}: {sorted(argument_names(f))}, not {sorted(t['args'])}" for t, f in wrong])
    show("extra", [f"{found['name']} in {found['file']}" for found in extra])
    show(f"of {truth['modules']} modules, not imported", [": ".join(entry) for entry in truth["not_imported"].items()])
    assert len(pairs) >= 0.95 * total
