"""Workflow exports to vary."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

AI, BASE = "@n8n/n8n-nodes-langchain.", "n8n-nodes-base."
TRIGGER, AGENT, MODEL = "When chat message received", "AI Agent", "OpenAI Chat Model"


class Export:
    def __init__(self, name: str, production: str, credential: str) -> None:
        text = Path(__file__).with_name(name).read_text()
        self.json = json.loads(text.replace("https://shop.example.com", production))
        for node in self.json["nodes"]:
            for reference in node.get("credentials", {}).values():
                reference["id"] = credential

    def __getitem__(self, name: str) -> Json:
        return next(node for node in self.json["nodes"] if node["name"] == name)

    def add(self, name: str, kind: str, version: float, parameters: Json) -> None:
        node = {"name": name, "type": kind, "typeVersion": version, "position": [0, 0], "parameters": parameters}
        self.json["nodes"].append(node)

    def connect(self, source: str, target: str, kind: str = "main") -> None:
        outputs = self.json["connections"].setdefault(source, {}).setdefault(kind, [[]])
        outputs[0].append({"node": target, "type": kind, "index": 0})

    @property
    def body(self) -> Json:
        """What n8n's API takes."""
        return {key: self.json[key] for key in ("name", "nodes", "connections", "settings")}
