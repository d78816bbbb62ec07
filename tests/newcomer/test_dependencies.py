"""What a release is built from, and under which licences."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from typing import Any

import pytest

from .support import ROOT

# None asks for more than a notice.
ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unicode-DFS-2016",
    "Unlicense",
    "Zlib",
}
TARGETS = re.findall(r"\{ target: ([\w-]+),", (ROOT / ".github/workflows/release.yml").read_text())


def metadata(*options: str) -> Any:
    command = ["cargo", "metadata", "--locked", "--offline", "--format-version", "1", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stderr}\n`cargo fetch --locked` gets the crates of every platform"
    return json.loads(done.stdout)


def is_allowed(expression: str) -> bool:
    """Reads an SPDX expression, in which Cargo also takes `/` for `OR`."""
    while group := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(group[0], "MIT" if is_allowed(group[1]) else "refused")
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in choice.split(" AND ")) for choice in choices)


@pytest.mark.parametrize(
    ("expression", "allowed"),
    [
        ("Apache-2.0 OR GPL-2.0-only", True),
        ("MIT / GPL-3.0", True),
        ("MIT AND GPL-3.0", False),
        ("(MIT OR GPL-3.0) AND Zlib", True),
        ("(MIT OR Zlib) AND (GPL-3.0 OR MPL-2.0)", False),
        ("", False),
    ],
)
def test_a_choice_needs_one_allowed_licence_and_a_conjunction_all(expression: str, allowed: bool) -> None:
    assert is_allowed(expression) == allowed


def test_every_crate_of_every_released_platform_has_an_allowed_licence() -> None:
    assert TARGETS
    crates = metadata(*(f"--filter-platform={target}" for target in TARGETS))["packages"]
    assert {crate["name"]: crate["license"] for crate in crates if not is_allowed(crate["license"] or "")} == {}


def test_the_node_sdk_has_no_dependencies() -> None:
    package = json.loads((ROOT / "sdk/node/package.json").read_text())
    assert [key for key in package if key.lower().endswith("dependencies")] == ["devDependencies"]


def test_the_python_sdk_has_no_dependencies_and_its_extra_has_those_that_it_imports() -> None:
    project = tomllib.loads((ROOT / "sdk/python/pyproject.toml").read_text())["project"]
    assert project["dependencies"] == []
    imported = set()
    for file in (ROOT / "sdk/python/plurai/anonymize").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
                imported.add(node.module.split(".")[0])
    names = {re.split(r"[<>=]", one)[0].replace("-", "_") for one in project["optional-dependencies"]["anonymize"]}
    assert imported - sys.stdlib_module_names - {"plurai"} == {name.replace("pyyaml", "yaml") for name in names}
