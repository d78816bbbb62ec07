"""Tells what the mock depends on (keywords, tools, fields, enum values, paths) from the data in it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from .formats import DOCUMENT_FOLDERS
from .hints import field_of
from .segment import ITEM, Role, Segment
from .words import snake

CONFIG = "plurai.config.yaml"
# In the config, the keys below these are names that the user chose.
_NAMESPACES = {"tools", "entity_types", "args", "returns", "fields", "properties", "map", "state_updates", "tool_graph"}
_DATA = {"records", "default", "examples", "const", "result", "set", "where", "knowledge", "env"}
_PROSE = {"description", "title", "business_rules", "when", "message", "otherwise", "project", "workspace"}
_IDENTIFIER = re.compile(r"[A-Za-z_.][\w./:-]*")
_FIELD = re.compile(r"[^@\d]+\d{0,2}")


class Schema:
    """Marks the fixed segments of the files, and starts each data path with its entity type or its file's name."""

    def __init__(self, files: Mapping[str, list[Segment]]) -> None:
        #: Texts that stay, wherever they stand.
        self.terms: set[str] = set()
        self._enums: defaultdict[str, set[str]] = defaultdict(set)
        self._record_files: dict[PurePosixPath, str] = {}
        for segment in files.get(CONFIG, []):
            if segment.role is not Role.PROSE:
                self._read_config(segment)
        for path, segments in files.items():
            self.mark(path, segments)

    def mark(self, path: str, segments: list[Segment]) -> None:
        if path != CONFIG:
            self._read_file(path, segments)
        for segment in segments:
            if segment.role is Role.VALUE and self._is_enum_value(segment):
                segment.role = Role.FIXED

    def _is_enum_value(self, segment: Segment) -> bool:
        values = self._enums.get(snake(field_of(segment.path)))
        return values is not None and segment.text.lower() in values

    def _fix(self, segment: Segment) -> None:
        segment.role = Role.FIXED
        self.terms.add(segment.text)

    def _read_config(self, segment: Segment) -> None:
        owner, keyword, is_name = "", "", False
        for depth, key in enumerate(segment.path):
            if is_name:
                owner, keyword, is_name = key, "", False
            elif key in _DATA or (key == "value" and segment.path[depth - 2 : depth - 1] == ("state_updates",)):
                self._read_config_data(segment, owner, key, segment.path[depth + 1 :])
                return
            elif key != ITEM:
                keyword, is_name = key, key in _NAMESPACES
        if keyword == "enum":
            self._enums[snake(owner)].add(segment.text.lower())
        is_keyword = (
            keyword not in _PROSE and segment.path != ("workspace", "name") and _IDENTIFIER.fullmatch(segment.text)
        )
        if segment.role is Role.KEY or keyword == "enum" or is_keyword:
            self._fix(segment)
        else:
            segment.path = ()

    def _read_config_data(self, segment: Segment, owner: str, keyword: str, rest: tuple[str, ...]) -> None:
        segment.path = (owner, *rest)
        if keyword != "records":
            return
        if segment.role is Role.VALUE and not rest:
            self._record_files[PurePosixPath(segment.text)] = owner
            self._fix(segment)
        elif segment.role is Role.KEY and len(rest) == 1:
            self._fix_field(segment)

    def _read_file(self, path: str, segments: list[Segment]) -> None:
        file = PurePosixPath(path)
        entity = self._record_files.get(file)
        is_scenarios = path in ("scenarios.yaml", "scenarios.yml", "scenarios.jsonl")
        is_input = not path.startswith(DOCUMENT_FOLDERS)
        for segment in segments:
            if segment.role is Role.KEY and is_input:
                is_field = len(segment.path) == 1 and (entity is not None or segment.path == (ITEM,))
                if is_field or (is_scenarios and segment.path[-1:] in (("expect",), ("context",), ("args",))):
                    self._fix_field(segment)
            if is_scenarios and segment.path[1:2] == ("state",):
                segment.path = segment.path[2:]
            elif segment.path and segment.role is not Role.LITERAL:
                segment.path = (entity or file.stem, *segment.path)

    def _fix_field(self, segment: Segment) -> None:
        if segment.source in self.terms or _FIELD.fullmatch(segment.text):
            self._fix(segment)
