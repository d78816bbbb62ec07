"""Writes docs/reference/ from the program in MOCKYARD_BIN."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .support import ROOT, Terminal

FOLDER = ROOT / "docs/reference"
COMMAND = "cargo build && MOCKYARD_BIN=target/debug/mockyard python3 -m tests.newcomer.references"
Json = dict[str, Any]
Rows = list[tuple[str, str]]


def page(title: str, source: str, guide: str, parts: Iterable[str]) -> str:
    head = [f"<!-- Do not edit. To rewrite it: {COMMAND} -->", f"# {title}", f"Generated from {source}. {guide}"]
    return "\n\n".join([*head, *parts]) + "\n"


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    names = list(header)
    return "\n".join([line(names), "|" + "---|" * len(names), *map(line, rows)])


def link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def parse_help(text: str) -> tuple[str, str, dict[str, Rows]]:
    """Splits clap's help, in its one-line or its long layout, into the summary, the usage and the headed lists."""
    summary, _, rest = text.partition("Usage: ")
    usage, *pieces = re.split(r"^(\S.*):$", rest, flags=re.MULTILINE)
    sections = {}
    for heading, body in zip(pieces[::2], pieces[1::2], strict=True):
        entries = [re.split(r"\s{2,}", entry.strip(), maxsplit=1) for entry in re.split(r"\n {2,6}(?=\S)", body)[1:]]
        sections[heading] = [(name, "".join(rest)) for name, *rest in entries if name not in ("help", "-h, --help")]
    return summary.strip(), " ".join(usage.split()), sections


def commands(terminal: Terminal, name: str) -> Iterator[tuple[str, str, str, dict[str, Rows]]]:
    summary, usage, sections = parse_help(terminal.run(f"{name} --help"))
    children = sections.pop("Commands", [])
    yield name, summary, usage, sections
    for child, _ in children:
        yield from commands(terminal, f"{name} {child}")


def cli(terminal: Terminal) -> str:
    parts = []
    shown_under: dict[tuple[tuple[str, str], ...], str] = {}
    for name, summary, usage, sections in commands(terminal, "mockyard"):
        rows, shared = [], []
        for heading, entries in sections.items():
            first = name
            if heading not in ("Arguments", "Options"):
                first = shown_under.setdefault(tuple(entries), name)
            if first == name:
                rows += [(f"**{heading}**", "")] if heading not in ("Arguments", "Options") else []
                rows += [(f"`{entry}`", re.sub(r"\[env: (\w+).*?]", r"[`\1`]", text)) for entry, text in entries]
            elif first != "mockyard":
                shared.append(f' It also takes the options under "{heading}" in {link(first)}.')
        parts += [f"## {name}", f"`{usage}`: {summary}.{''.join(shared)}"]
        if rows := [row for row in rows if row[1] or not row[0].startswith(("`<", "`["))]:
            parts.append(table(["Option", "Meaning"], rows))
    guide = "Every command takes the global options. [Command line](../cli.md) has exit codes and backends."
    return page("Command reference", "`--help`", guide, parts)


class Schemas:
    """Named JSON Schemas. Each that has keys gets a table, and the others are spelt out where they are used."""

    def __init__(self, named: dict[str, Json]):
        self.named = named

    @staticmethod
    def forms(schema: Json) -> list[Json]:
        return schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or [schema]

    def keys(self, schema: Json) -> list[tuple[str, Any, bool]]:
        return [
            (key, value, key in form.get("required", []))
            for form in self.forms(schema)
            for key, value in form.get("properties", {}).items()
        ]

    def type(self, schema: Any) -> str:
        if not isinstance(schema, dict):
            return "any"
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if name.startswith("Page_"):
                return "page of " + link(name.removeprefix("Page_"))
            forms = [self.named[name]] if "allOf" in self.named[name] else self.forms(self.named[name])
            return " or ".join(dict.fromkeys(link(name) if self.keys(form) else self.type(form) for form in forms))
        if (forms := self.forms(schema)) != [schema]:
            return (" and " if "allOf" in schema else " or ").join(filter(None, map(self.type, forms)))
        if values := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
            return (", " if len(values) > 3 else " or ").join(f"`{value}`" for value in values)
        kinds = schema.get("type", "any")
        return " or ".join(
            self.kind(kind, schema) for kind in ([kinds] if isinstance(kinds, str) else kinds) if kind != "null"
        )

    def kind(self, kind: str, schema: Json) -> str:
        if kind == "array":
            return f"list of {self.type(schema['items'])}" if "items" in schema else "list"
        if kind == "object" and isinstance(values := schema.get("additionalProperties"), dict):
            return f"map of {self.type(values)}"
        return kind

    def meaning(self, schema: Any) -> str:
        if not isinstance(schema, dict):
            return ""
        sentences = [schema.get("description", "")]
        for form in self.forms(schema):
            if (target := self.named.get(form.get("$ref", "").rpartition("/")[2])) and not self.keys(target):
                sentences[0] = sentences[0] or target.get("description", "")
                choices = [choice for choice in self.forms(target) if "const" in choice and "description" in choice]
                sentences += [f"`{choice['const']}`: {choice['description']}" for choice in choices]
        return " ".join(sentences)

    def rows(self, schema: Json) -> list[tuple[str, str, str]]:
        """Keys of one type that have the same meaning, or none, share a row."""
        alike: dict[tuple[str, str], list[str]] = {}
        for key, value, required in self.keys(schema):
            alike.setdefault((self.type(value), self.meaning(value)), []).append(f"`{key}`" + "*" * required)
        return [(", ".join(keys), kind, meaning) for (kind, meaning), keys in alike.items()]

    def tables(self, level: str) -> Iterator[str]:
        for name, schema in self.named.items():
            if self.keys(schema) and not name.startswith("Page_"):
                included = [self.type(form) for form in schema.get("allOf", []) if "$ref" in form]
                about = [schema.get("description"), *(f"It has the keys of {other} too." for other in included)]
                yield f"{level} {name}"
                yield from filter(None, about)
                yield table(["Key", "Type", "Meaning"], self.rows(schema))


def config(terminal: Terminal) -> str:
    root = json.loads(terminal.run("mockyard schema"))
    schemas = Schemas(root["definitions"])
    guide = "`*` marks a required key. [Config](../config.md) has an example, and the rules."
    parts = [table(["Key", "Type", "Meaning"], schemas.rows(root)), *schemas.tables("##")]
    return page("Config reference", "`mockyard schema`", guide, parts)


def operations(document: Json, schemas: Schemas) -> Iterator[tuple[str, ...]]:
    def content(message: Json) -> str:
        kinds = message.get("content", {})
        return " or ".join(schemas.type(form["schema"]) if "schema" in form else "bytes" for form in kinds.values())

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            query = [one["name"] for one in operation.get("parameters", []) if one["in"] == "query"]
            replies = [
                f"{code} {content(reply)}" for code, reply in operation["responses"].items() if code != "default"
            ]
            yield (
                f"`{method.upper()} {path.removeprefix('/api/v1')}`",
                f"{operation['summary']} {operation.get('description', '')}",
                content(operation.get("requestBody", {})) or ", ".join(f"`?{name}`" for name in query),
                "; ".join(replies),
            )


def api(terminal: Terminal) -> str:
    with terminal.serving() as client:
        document = json.loads(client.run('curl -fsS "$MOCKYARD_URL/api/v1/openapi.json"'))
    schemas = Schemas(document["components"]["schemas"])
    rows = list(operations(document, schemas))
    # A route that every kind of set has alike is listed once.
    kinds = [path.split("/")[3] for path in document["paths"] if path.endswith("/{set_id}")]
    merged = {}
    for request, *rest in rows:
        general = re.sub(f" /({'|'.join(kinds)})", " /<sets>", request)
        is_common = all((general.replace("<sets>", kind), *rest) in rows for kind in kinds)
        merged[general if is_common else request] = rest
    parts = [
        "## Routes",
        f"All are under `/api/v1`. `<sets>` is any of {', '.join(f'`{kind}`' for kind in kinds)}.",
        table(["Request", "Does", "Takes", "Reply"], ([request, *rest] for request, rest in merged.items())),
        "## Types",
        *schemas.tables("###"),
    ]
    guide = "`*` marks a required key. [API](../api.md) covers tokens, pages and uploads."
    return page("API reference", "`/api/v1/openapi.json`", guide, parts)


PAGES = {"cli.md": cli, "config.md": config, "api.md": api}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        newcomer = Terminal.open(Path(home))
        for file, render in PAGES.items():
            (FOLDER / file).write_text(render(newcomer))
