"""Email addresses. The domain stays, as handlers may go by it."""

import re
from collections.abc import Iterator

from .edit import Edit, apply
from .pseudonyms import Pseudonyms
from .words import WORD

# The first lookbehind passes over a template such as `%s@example.com`.
_EMAIL = re.compile(r"(?<![\w%])(?P<local>\w[\w.+'-]{0,63})@(?:[^\W_][\w-]*\.)+(?P<ending>[^\W\d_]{2,})")
_PART = re.compile(rf"{WORD.pattern}|[0-9]+")
_IMAGE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp"}


def _matches(text: str) -> list[re.Match[str]]:
    return [match for match in _EMAIL.finditer(text) if match["ending"] not in _IMAGE_ENDINGS] if "@" in text else []


class Emails:
    def __init__(self) -> None:
        self.found: set[str] = set()
        self._kept: set[str] = set()

    def keep(self, scrubbed: str) -> None:
        self._kept.update(match[0].lower() for match in _matches(scrubbed))

    def find(self, text: str) -> set[str]:
        emails = {match[0].lower() for match in _matches(text)} - self._kept
        self.found |= emails
        return emails

    def edits(self, text: str, pseudonyms: Pseudonyms) -> Iterator[Edit]:
        for match in _matches(text):
            if match[0].lower() in self.found:
                edits = [
                    Edit(*part.span(), pseudonyms.digits(part[0]) if part[0].isdecimal() else pseudonyms.word(part[0]))
                    for part in _PART.finditer(text, *match.span("local"))
                ]
                start = match.start()
                self.keep(apply(match[0], (Edit(edit.start - start, edit.end - start, edit.text) for edit in edits)))
                yield from edits
