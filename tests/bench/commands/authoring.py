"""Commands that write a project's files: `import`, `generate` and `scan`."""

import json
import random
import shutil
from pathlib import Path
from typing import Any

from .. import scan, shop
from ..measure import require, require_equal
from ..report import Target
from ..service import command
from ..settings import ROOT, Settings
from .ladder import Column, climb, write_lines

# The most that a revision may have.
TOOLS = 2_000
OPERATIONS_A_TYPE = 5
API = f"A made-up OpenAPI document, with {OPERATIONS_A_TYPE} operations and 9 fields for each type of record."


def imports(settings: Settings) -> list[Target]:
    climb(settings, "Importing OpenAPI", API, TOOLS, "operations", _import_api)
    note = "Each conversation reads an order of its own, and half go on to cancel it."
    climb(settings, "Importing traces", note, 10_000, "conversations", _import_traces)
    return []


def _import_api(column: Column) -> None:
    folder, types = column.settings.new_folder() / "plurai_sim", max(1, column.size // OPERATIONS_A_TYPE)
    file, document = folder.parent / "api.json", _document(column.settings, types)
    file.write_text(json.dumps(document))
    column.time("`import`", "import", file, "--dir", folder)
    tools = column.time("`check`", "check", "--dir", folder)["tools"]
    require_equal(len(tools), types * OPERATIONS_A_TYPE, "the count of imported tools")
    require_equal(column.time("`import --check`", "import", file, "--check", "--dir", folder)["drift"], [], "the drift")
    column.time("`import`, unchanged", "import", file, "--dir", folder)
    for path in document["paths"].values():
        path["get"]["summary"] = "Reworded"
    file.write_text(json.dumps(document))
    column.time("`import`, with two fifths reworded", "import", file, "--dir", folder)
    require_equal(
        (folder / "plurai.config.yaml").read_text().count("Reworded"), 2 * types, "the count of new summaries"
    )


def _document(settings: Settings, types: int) -> dict[str, Any]:
    draws = random.Random(settings.seed)

    def word() -> str:
        return "".join(draws.choice("bdgkmnprt") + draws.choice("aou") for _ in range(5)) + "n"

    def content(schema: object) -> dict[str, object]:
        return {"description": "The content", "content": {"application/json": {"schema": schema}}}

    def operation(name: str, result: object, **more: object) -> dict[str, object]:
        responses = {"200": content(result), "404": {"description": "Not found"}}
        return {"operationId": name, "summary": name.replace("_", " "), "responses": responses, **more}

    paths: dict[str, object] = {}
    schemas: dict[str, object] = {}
    while len(schemas) < types:
        name = word()
        fields: dict[str, object] = {word(): {"type": draws.choice(["string", "integer", "boolean"])} for _ in range(7)}
        fields["status"] = {"type": "string", "enum": ["open", "closed"]}
        schemas[name] = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string"}, **fields}}
        record, body = {"$ref": f"#/components/schemas/{name}"}, content({"type": "object", "properties": fields})
        paths[f"/{name}s"] = {
            "get": operation(f"list_{name}s", {"type": "array", "items": record}),
            "post": operation(f"create_{name}", record, requestBody=body),
        }
        paths[f"/{name}s/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
            "get": operation(f"get_{name}", record),
            "patch": operation(f"update_{name}", record, requestBody=body),
            "delete": operation(f"delete_{name}", record),
        }
    info = {"title": "Made up", "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}}


def _import_traces(column: Column) -> None:
    folder = column.settings.new_folder() / "plurai_sim"
    conversations = [
        {"id": order, "messages": shop.messages(order, False) + (shop.messages(order, True) if number % 2 else [])}
        for number, order in enumerate(shop.draw(column.settings, 10 * column.size, column.size))
    ]
    file = write_lines(folder.parent / "traces.jsonl", conversations)
    for row in ("`import`", "`import`, unchanged"):
        printed = column.time(row, "import", file, "--dir", folder)
        require_equal(printed["conversations"], column.size, "the count of imported conversations")
    calls = column.size + column.size // 2
    printed = column.time("`replay` of them", "replay", file, "--local", "--dir", folder)
    require_equal(printed["calls"]["total"], calls, "the count of replayed calls")
    # Traces give records, and not the rules of a write.
    require(printed["calls"]["matched"] >= column.size, f"fewer calls matched than there are reads: {printed['calls']}")


def generate(settings: Settings) -> list[Target]:
    climb(settings, "Generating for many tools", f"{API} No model is used.", TOOLS, "tools", _generate_for_tools)
    note = "The same document, with one type."
    climb(settings, "Generating many records", note, 100_000, "records", _generate_records)
    return []


def _imported(settings: Settings, types: int) -> Path:
    folder = settings.new_folder() / "plurai_sim"
    (folder.parent / "api.json").write_text(json.dumps(_document(settings, types)))
    command(settings, "import", folder.parent / "api.json", "--dir", folder)
    return folder


def _generate(column: Column, row: str, folder: Path, *arguments: str) -> Any:
    return column.time(row, "generate", *arguments, "--no-model", "--seed", str(column.settings.seed), "--dir", folder)


def _generate_for_tools(column: Column) -> None:
    types = max(1, column.size // OPERATIONS_A_TYPE)
    folder = _imported(column.settings, types)
    covered = _generate(column, "`generate`", folder)["coverage"]["tools"]
    require_equal(len(covered), types * OPERATIONS_A_TYPE, "the count of tools in the coverage")
    audited = column.time("`audit`", "audit", "--dir", folder)["scenarios"]
    require(audited >= types * OPERATIONS_A_TYPE, f"only {audited} scenarios were generated")


def _generate_records(column: Column) -> None:
    folder = _imported(column.settings, 1)
    _generate(column, "`generate records`", folder, "records", "--records", str(column.size))
    (file,) = (folder / "records").iterdir()
    require_equal(len(file.read_text().splitlines()), column.size, "the count of generated records")
    covered = _generate(column, "`generate scenarios`", folder, "scenarios")["coverage"]["tools"]
    require_equal(len(covered), OPERATIONS_A_TYPE, "the count of tools in the coverage")


def scan_javascript(settings: Settings) -> list[Target]:
    packages = settings.node_modules
    paths = [file.relative_to(packages) for file in sorted(packages.rglob("*.[jt]s")) if file.is_file()]
    skipped = {"node_modules", "dist", "build", "test", "tests"}
    sources = [(packages, path) for path in paths if not skipped & set(path.parts) and not path.name.endswith(".d.ts")]
    random.Random(settings.seed).shuffle(sources)
    found = []

    def measure(column: Column) -> None:
        repository = shutil.copytree(ROOT / "sdk/node/tests/agents/ai-agent", settings.new_folder() / "agent")
        scan.fill(repository, sources, column.size)
        found.append(len(column.time("`scan`", "scan", repository)["tools"]))
        require(found[-1] == found[0] > 0, f"the scans found {found} tools")
        require_equal(column.time("`scan --check`", "scan", repository, "--check")["drift"], [], "the drift")

    note = "A Vercel AI SDK agent in TypeScript, among files drawn from the benchmark's own npm packages."
    climb(settings, "Scanning JavaScript", note, 5_000, "files", measure)
    return []
