"""Follows the nesting of JSON or YAML, to give each scalar its path."""

from dataclasses import dataclass

from ..segment import ITEM, Role, Segment


@dataclass(slots=True)
class _Level:
    path: tuple[str, ...]
    keys: list[str]
    is_mapping: bool
    #: The key whose value comes next.
    key: str | None = None


class Tree:
    def __init__(self, root: tuple[str, ...] = ()) -> None:
        self.segments: list[Segment] = []
        self._root = root
        self._levels: list[_Level] = []

    def open(self, is_mapping: bool) -> None:
        keys = self._levels[-1].keys if self._levels and not is_mapping else []
        self._levels.append(_Level(self.advance(), keys, is_mapping))

    def close(self) -> None:
        if self._levels:
            self._levels.pop()

    def scalar(self, start: int, source: str, escaped: bool) -> None:
        level = self._levels[-1] if self._levels else None
        if level and level.is_mapping and level.key is None:
            segment = Segment(start, source, Role.KEY, escaped, level.path, level.keys)
            level.key = segment.text
            level.keys.append(level.key)
        else:
            segment = Segment(start, source, Role.VALUE, escaped, self.advance(), level.keys if level else ())
        self.segments.append(segment)

    def advance(self) -> tuple[str, ...]:
        """Passes one node, and returns its path."""
        if not self._levels:
            return self._root
        level = self._levels[-1]
        if not level.is_mapping:
            return (*level.path, ITEM)
        key = level.key
        level.key = "" if key is None else None
        return (*level.path, key or "")
