"""A client and a validator that know only an OpenAPI document, and nothing of what `import` made of it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import httpx2
import jsonschema
import yaml

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
SAMPLES = {"date": "2027-01-15", "date-time": "2027-01-15T09:00:00Z", "uuid": "3f0e8a52-6f1b-4c8e-9a57-0d2c41b7e6a9"}
SAMPLES |= {"email": "someone@example.com", "uri": "https://example.com/", "url": "https://example.com/"}


def or_null(keyword: str):
    """OpenAPI 3.0's `nullable`, as its authors use it: null is allowed, whatever else the schema says."""

    def check(validator, value, instance, schema):
        if instance is not None or not schema.get("nullable"):
            yield from jsonschema.Draft4Validator.VALIDATORS[keyword](validator, value, instance, schema)

    return check


def required(validator, names, instance, schema):
    """A response need not have what is `writeOnly`."""
    names = [name for name in names if not schema.get("properties", {}).get(name, {}).get("writeOnly")]
    yield from jsonschema.Draft4Validator.VALIDATORS["required"](validator, names, instance, schema)


NULLABLE = {keyword: or_null(keyword) for keyword in ("type", "enum", "allOf", "anyOf", "oneOf")}
Validator30 = jsonschema.validators.extend(jsonschema.Draft4Validator, {**NULLABLE, "required": required})
Validator31 = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"required": required})


class Loader(yaml.CSafeLoader):
    """Leaves dates as text, as OpenAPI does."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_yaml_str)


@dataclass
class Operation:
    method: str
    path: str
    declared: dict
    parameters: list[dict]

    def __str__(self) -> str:
        return f"{self.method.upper()} {self.path}"


class Document:
    def __init__(self, file: Path):
        text = file.read_text()
        self.root = json.loads(text) if file.suffix == ".json" else yaml.load(text, Loader)
        kind = Validator30 if self.root["openapi"].startswith("3.0") else Validator31
        self.validator = kind(self.root, format_checker=jsonschema.FormatChecker())

    def follow(self, node: dict) -> dict:
        while "$ref" in node:
            steps, node = unquote(node["$ref"]).split("/")[1:], self.root
            for step in steps:
                node = node[step.replace("~1", "/").replace("~0", "~")]
        return node

    def operations(self) -> Iterator[Operation]:
        for path, item in self.root["paths"].items():
            for method in filter(item.__contains__, METHODS):
                parameters = item.get("parameters", []) + item[method].get("parameters", [])
                yield Operation(method, path, item[method], [self.follow(one) for one in parameters])

    def faults(self, schema: dict, value: object) -> list[str]:
        errors = self.validator.evolve(schema=schema).iter_errors(value)
        return [f"{error.json_path} breaks `{error.validator}`: {error.message[-160:]}" for error in errors]

    def least(self, schema: dict, examples: tuple = ()) -> object:
        """A small value that fits, if one is easily found."""
        for value in self._candidates(self.follow(schema), examples):
            if not self.faults(schema, value):
                break
        return value

    def _candidates(self, schema: dict, examples: tuple) -> Iterator[object]:
        yield from filter(None, examples)
        yield from schema.get("enum", [])
        yield from (self.least(choice) for choice in schema.get("oneOf", schema.get("anyOf", [])))
        kind = schema.get("type", "object")
        match kind[0] if isinstance(kind, list) else kind:
            case "string":
                yield SAMPLES.get(schema.get("format"), "a".ljust(schema.get("minLength", 1), "a"))
            case "integer" | "number":
                yield max(1, schema.get("minimum", 1))
            case "boolean":
                yield True
            case "array":
                yield [self.least(schema.get("items", {}))] * max(1, schema.get("minItems", 1))
            case _:
                inherited = {key: value for part in schema.get("allOf", []) for key, value in self.least(part).items()}
                fields = schema.get("properties", {})
                yield inherited | {name: self.least(fields.get(name, {})) for name in schema.get("required", [])}
        yield from schema.get("examples", [schema["example"]] if "example" in schema else [])

    def call(self, http: httpx2.Client, operation: Operation, record: str | None = None) -> httpx2.Response:
        """Sends the required parameters, and the document's example of a body if that fits its schema."""
        values = {
            (one["in"], one["name"]): self.least(one.get("schema", {"type": "string"}))
            for one in operation.parameters
            if one.get("required")
        }
        path = re.sub(r"\{[^/]+}$", quote(record, safe=""), operation.path) if record else operation.path
        path = re.sub(r"\{(.+?)}", lambda name: quote(str(values["path", name[1]]), safe=""), path)
        options = {"params": {name: value for (place, name), value in values.items() if place == "query"}}
        content = self.follow(operation.declared.get("requestBody", {})).get("content", {})
        kind = next((kind for kind in content if "json" in kind), next(iter(content), None))
        if kind:
            examples = tuple(self.follow(one).get("value") for one in content[kind].get("examples", {}).values())
            schema = self.follow(content[kind].get("schema", {}))
            # Some examples have a field that the schema lacks, and a tool refuses an undeclared argument.
            if fields := schema.get("properties"):
                examples = tuple(one for one in examples if isinstance(one, dict) and one.keys() <= fields.keys())
            body = self.least(schema, examples)
            options["headers"] = {"Content-Type": kind}
            if kind == "application/x-www-form-urlencoded":
                options["data"] = body
            else:
                options["content"] = json.dumps(body) if "json" in kind else str(body)
        return http.request(operation.method, path, **options)

    def judge(self, operation: Operation, response: httpx2.Response) -> list[str]:
        """What is wrong with the response: a status that is not declared, or a body that does not fit."""
        declared = {str(code): value for code, value in operation.declared.get("responses", {}).items()}
        status = str(response.status_code)
        code = next((code for code in (status, f"{status[0]}XX", "default") if code in declared), None)
        if code is None:
            # Documents often leave out 404, and some declare no success at all.
            is_implied = status == "404" or (status == "200" and not any(code[0] in "23" for code in declared))
            return [] if is_implied else [f"status {status} is not declared: {response.text[:160]}"]
        content = self.follow(declared[code]).get("content", {})
        schemas = [media["schema"] for kind, media in content.items() if "json" in kind and "schema" in media]
        return self.faults(schemas[0], response.json()) if schemas and response.content else []

    def sample(self, http: httpx2.Client, operation: Operation, ids: list[str]) -> httpx2.Response:
        """Where no record has the made-up id, tries each of `ids` in its place."""
        response = self.call(http, operation)
        others = (self.call(http, operation, record) for record in ids if response.status_code == 404)
        return next((other for other in others if other.is_success), response)
