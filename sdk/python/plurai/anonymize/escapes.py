"""Reads through escapes, remembering where each character came from."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

_CODE = r"u[dD][89abAB][0-9a-fA-F]{2}\\+u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|x[0-9a-fA-F]{2}"
_STRICT = re.compile(rf"\\(?:{_CODE}|\r?\n[ \t]*|.)")
# Escapes to any depth, as in JSON within JSON or in a log, and those of URLs and HTML.
_LOOSE = re.compile(
    rf"\\+(?:{_CODE}|\r?\n[ \t]*|[nrt\"'/])|%(?:2[0BbCcFf]|3[AaDd]|40)|%[Cc][3-9]%[89ABab][0-9A-Fa-f]|&#?\w{{2,7}};"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Reading(NamedTuple):
    text: str
    #: Where each character starts in the source, and then where the last one ends.
    offsets: Sequence[int]


def readings(source: str, escaped: bool) -> list[Reading]:
    r"""One or two ways to read a text, as `\nancy` may hold a line break or a name."""
    plain = Reading(source, range(len(source) + 1))
    if "\\" not in source and "%" not in source and "&" not in source:
        return [plain]
    strict = _decode(source, _STRICT) if escaped else plain
    loose = _decode(source, _LOOSE)
    return [strict] if loose.text == strict.text else [loose, strict]


def unescape(source: str) -> str:
    return _STRICT.sub(lambda match: _meaning(match[0]), source) if "\\" in source else source


def _decode(source: str, pattern: re.Pattern[str]) -> Reading:
    parts: list[str] = []
    offsets: list[int] = []
    done = 0
    for match in pattern.finditer(source):
        meaning = _meaning(match[0])
        if len(meaning) > 1:
            continue
        # Each level of quoting doubles an escape's backslash. Any more than a power of two are text before it.
        slashes = len(match[0]) - len(match[0].lstrip("\\"))
        start = match.start() + slashes - (slashes & -slashes)
        parts += [source[done:start], meaning]
        offsets += range(done, start + len(meaning))
        done = match.end()
    offsets += range(done, len(source) + 1)
    return Reading("".join(parts) + source[done:], offsets)


def _meaning(escape: str) -> str:
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[0] == "%":
        return bytes.fromhex(escape.replace("%", "")).decode()
    body = escape.lstrip("\\") or "\\"
    if body[0] in "\r\n":
        return ""
    if len(body) == 1:
        return _CONTROLS.get(body, " " if body.isalnum() else body)
    if "\\" in body:
        return bytes.fromhex(body[1:5] + body[-4:]).decode("utf-16-be")
    code = int(body[1:], 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)
