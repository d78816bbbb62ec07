"""Starlark, Python and JavaScript: comments and string literals."""

import re
from collections.abc import Iterator

from ..segment import Role, Segment

_TOKEN = re.compile(
    r"""\#(?P<comment>[^\n]*)
      | (?P<prefix>\b[rRbBfFuU]{1,2})?(?P<quote>\"\"\"|'''|"|')(?P<body>(?:\\.|[^\\])*?)(?P=quote)""",
    re.VERBOSE | re.DOTALL,
)
_SCRIPT_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/) | (?P<prefix>)(?P<quote>["'`])(?P<body>(?:\\.|[^\\])*?)(?P=quote)""",
    re.VERBOSE | re.DOTALL,
)
# What a literal is assigned to or compared with: `first_name = `, `"phone": `, `user["last_name"].lower() == `.
_LABEL = re.compile(r"""(\w+)["']?[\])]?(?:\.\w+\(\))* *(?:[=!]?=|:) *\Z""")
_EXPRESSION = re.compile(r"(?<!\{)\{[^{}]+\}")
_PLACEHOLDER = re.compile(r"(?<!\{)\{[A-Za-z_]+(?:[!:][^{}\s]*)?\}")


def split(text: str, *, is_script: bool) -> list[Segment]:
    return list(_segments(_SCRIPT_TOKEN if is_script else _TOKEN, text, 0, len(text)))


def _segments(tokens: re.Pattern[str], text: str, start: int, end: int) -> Iterator[Segment]:
    for token in tokens.finditer(text, start, end):
        if token["comment"] is not None:
            yield Segment(token.start("comment"), token["comment"], Role.PROSE)
            continue
        is_formatted = "f" in (token["prefix"] or "").lower() or token["quote"] == "`"
        label = _LABEL.search(text, max(token.start() - 60, 0), token.start())
        path = (label[1],) if label and not is_formatted else ()
        done, stop = token.span("body")
        # A raw string counts as escaped too: it is mostly a regular expression, where `\b` is no letter.
        for hole in (_EXPRESSION if is_formatted else _PLACEHOLDER).finditer(text, done, stop):
            yield Segment(done, text[done : hole.start()], Role.LITERAL, escaped=True)
            yield from _segments(tokens, text, *hole.span())
            done, path = hole.end(), ()
        yield Segment(done, text[done:stop], Role.LITERAL, escaped=True, path=path)
