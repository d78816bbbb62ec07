"""Where the tools that are not intercepted are defined, and the lines that would intercept them."""

import os
from pathlib import Path

from plurai import project
from plurai.harness.fixes.editor import Editor
from plurai.mocking import definitions
from plurai.mocking.definitions import Definition
from plurai.problem import HarnessError


def for_missed_tools(
    unproven: list[str], namesakes: list[Definition], harness: Path, import_paths: list[str]
) -> HarnessError:
    found = {definition.name: definition for definition in namesakes}
    loaded = [Path(project.file_of(module)) for module in project.modules()]
    for files in (loaded, project.source_files(Path.cwd())):
        if wanted := set(unproven) - found.keys():
            ranked = sorted(definitions.find(wanted, files), key=_unlikeliness, reverse=True)
            found.update({definition.name: definition for definition in ranked})

    names = list(dict.fromkeys([*unproven, *found]))
    places = ", ".join(f"{name} ({_place(found.get(name))})" for name in names)
    reachable = [definition for definition in found.values() if definition.kind != "nested"]
    hints = ["Call `plurai.apply_mocks` on the module that defines each tool."] if reachable else []
    if len(reachable) < len(names):
        hints.append(
            "Where a tool is made inside a function, pass it through `plurai.mock_wrap`. For one that has no function, "
            'or that the framework is given later, declare `plurai.tool("name")`. Remove any that the agent lacks.'
        )
    fix = _fix([*namesakes, *reachable], harness, import_paths)
    return HarnessError("not_intercepted", f"these mock tools are not intercepted: {places}", " ".join(hints), fix)


def _fix(missed: list[Definition], harness: Path, import_paths: list[str]) -> str | None:
    editor = Editor(harness)
    imports, calls = [], []
    for file in dict.fromkeys(definition.file for definition in missed):
        if file != harness and (module := project.module_name(file, import_paths)):
            statement, name = editor.import_of(module)
            imports.append(statement)
            calls.append(f"plurai.apply_mocks({name})")
    if calls:
        return editor.after_the_imports(imports + calls)
    return editor.at_the_end([f"plurai.mock_wrap({found.name})" for found in missed if found.file == harness])


def _unlikeliness(definition: Definition) -> tuple[bool, bool]:
    is_test = any(part.startswith(("test", "conftest")) for part in Path(os.path.relpath(definition.file)).parts)
    return is_test, definition.kind == "nested"


def _place(definition: Definition | None) -> str:
    return f"{os.path.relpath(definition.file)}:{definition.line}" if definition else "no definition found"
