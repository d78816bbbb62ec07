"""JSON and JSON Lines. What is not JSON is kept as prose, so that nothing in a broken file goes unread."""

import re

from ..segment import ITEM, Role, Segment
from .tree import Tree

_TOKEN = re.compile(
    r"""[\s,:]*(?:
        "(?P<string>[^"\\\n]*(?:\\.[^"\\\n]*)*)"
      | (?P<open>[\[{]) | (?P<close>[\]}])
      | (?P<bare>-?\d[\d.eE+-]*|true|false|null)(?=[ \t]*(?:[,\]}\r\n]|\Z))
      | (?P<other>[^\n][^"{\n]*)
      | \Z
    )""",
    re.VERBOSE,
)


def split(text: str, lines: bool = False) -> list[Segment]:
    tree = Tree((ITEM,) if lines else ())
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "string":
            tree.scalar(token.start(kind), token[kind], escaped=True)
        elif kind == "open":
            tree.open(is_mapping=token[kind] == "{")
        elif kind == "close":
            tree.close()
        elif kind == "bare" and token[kind].isalpha():
            tree.advance()
        elif kind == "bare":
            tree.scalar(token.start(kind), token[kind], escaped=False)
        elif kind == "other":
            tree.segments.append(Segment(token.start(kind), token[kind], Role.PROSE))
    return tree.segments
