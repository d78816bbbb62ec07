"""Places in the sample projects, and what tests do to them."""

from pathlib import Path

PLANNER = "genAiPlannerBundles/Order_Desk/Order_Desk.genAiPlannerBundle"
VERSION = "bots/Outfitters/v2.botVersion-meta.xml"
SCRIPT = "aiAuthoringBundles/Library/Library.agent"
KNOWLEDGE = "AnswerQuestionsWithKnowledge"


def replace(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def entity(record: dict) -> dict:
    kinds = {str: "str", int: "int", float: "float"}
    fields = {name: {"type": kinds[type(value)], "required": True} for name, value in record.items()}
    return {"fields": fields, "records": [record]}
