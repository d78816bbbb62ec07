"""Splits a file into segments, by its place and its ending."""

from pathlib import PurePosixPath

from ..segment import Role, Segment
from . import code, json_text, table

#: Their files are free-form, and nothing refers to them by path.
DOCUMENT_FOLDERS = ("rag_corpus/", "traces/", "doc_examples/")


def split(path: str, text: str) -> list[Segment]:
    body = text.removeprefix("\ufeff")
    try:
        segments = _split(path, body)
    except ValueError as error:
        if not path.startswith(DOCUMENT_FOLDERS):
            raise ValueError(f"{path}: {error}") from error
        segments = [Segment(0, body, Role.PROSE)]
    if len(body) < len(text):
        for segment in segments:
            segment.start += 1
    return segments


def _split(path: str, text: str) -> list[Segment]:
    ending = "" if path.startswith("rag_corpus/") else PurePosixPath(path).suffix.lower()
    if ending in (".json", ".jsonl", ".ndjson"):
        return json_text.split(text, lines=ending != ".json")
    if ending in (".yaml", ".yml"):
        from . import yaml_text  # PyYAML comes with the extra.

        return yaml_text.split(text)
    if ending in (".csv", ".tsv"):
        return table.split(text)
    if ending in (".star", ".py", ".mjs") and not path.startswith(DOCUMENT_FOLDERS):
        return code.split(text, is_script=ending == ".mjs")
    return [Segment(0, text, Role.PROSE)]
