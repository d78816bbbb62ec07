"""YAML: its scalars, comments and anchors."""

import re
from collections.abc import Iterator

import yaml

from ..segment import Role, Segment
from .tree import Tree

_PROPERTIES = re.compile(r"(?:[&!]\S*\s*(?:#.*\s*)*)*")
_BETWEEN = re.compile(r"#(?P<comment>.*)|[&*](?P<anchor>[\w-]+)")
_KEYWORDS = {"", "~", "null", "true", "false"}


def split(text: str) -> list[Segment]:
    tree = Tree()
    done = 0
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                tree.open(is_mapping=isinstance(event, yaml.MappingStartEvent))
            elif isinstance(event, yaml.CollectionEndEvent):
                tree.close()
            elif isinstance(event, yaml.AliasEvent):
                tree.advance()
            elif isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
                start, end = event.start_mark.index, event.end_mark.index
                if properties := _PROPERTIES.match(text, start, end):
                    start = properties.end()
                if event.style in ("'", '"'):
                    start, end = start + 1, end - 1
                elif event.style:
                    start = text.find("\n", start, end) + 1 or end
                elif event.value.lower() in _KEYWORDS:
                    tree.advance()
                    continue
                tree.segments += _between(text, done, start)
                tree.scalar(start, text[start:end], escaped=event.style == '"')
                done = end
    except yaml.YAMLError as error:
        raise ValueError("invalid YAML: " + " ".join(str(error).split())) from error
    return [*tree.segments, *_between(text, done, len(text))]


def _between(text: str, start: int, end: int) -> Iterator[Segment]:
    for match in _BETWEEN.finditer(text, start, end):
        group = match.lastgroup or 0
        yield Segment(match.start(group), match[group], Role.PROSE)
