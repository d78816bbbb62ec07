"""Everything personal in a set of texts, and its replacement."""

from collections.abc import Iterable, Iterator

from . import hints
from .addresses import Addresses
from .edit import Edit, apply
from .emails import Emails
from .escapes import readings
from .find_names import NameFinder
from .formats import json_text
from .hints import Hint
from .language import Language
from .numbers import Numbers
from .pseudonyms import Pseudonyms
from .segment import Role, Segment
from .words import HOMONYMS


def _hint(segment: Segment) -> Hint:
    return hints.of_value(segment.path, segment.siblings) if segment.role in (Role.VALUE, Role.LITERAL) else Hint.NONE


def _texts(segments: Iterable[Segment]) -> Iterator[tuple[str, Hint]]:
    for segment in segments:
        if segment.role is Role.FIXED:
            continue
        # Nothing around a key says that its digits are more than an id.
        hint = Hint.ID if segment.role is Role.KEY and segment.source.isdecimal() else _hint(segment)
        if segment.role is Role.LITERAL and hint is Hint.NAME and segment.source.islower():
            hint = Hint.NONE  # As in `last_name = "surname"`, where the literal names a field.
        text = readings(segment.source, segment.escaped)[0].text
        yield text.strip(), hint
        if text.lstrip().startswith(("{", "[")):
            # JSON in a string or a cell, such as a tool call's arguments.
            inner = json_text.split(segment.text if segment.escaped else segment.text.replace('""', '"'))
            for part in inner:
                part.path = (*segment.path, *part.path)
            yield from _texts(part for part in inner if part.role is Role.VALUE)


class Findings:
    def __init__(
        self, language: Language, pseudonyms: Pseudonyms, segments: list[Segment], terms: set[str], known: Iterable[str]
    ) -> None:
        self._pseudonyms = pseudonyms
        self._emails, self._numbers, self._addresses = Emails(), Numbers(language), Addresses(language)
        self._terms = terms
        self._scrubbed: dict[tuple[str, bool, bool], str] = {}

        texts = set(_texts(segments))
        finder = NameFinder(language, terms)
        for text, hint in texts:
            self._emails.find(text)
            self._numbers.find(text, hint)
            self._addresses.find(text, hint)
            finder.read(text, hint)
        known = [reading.text for text in known for reading in readings(text, escaped=False)]
        for text in known:
            self._emails.forget(text)
            self._numbers.forget(text)
            self._addresses.forget(text)
        self._names = finder.finish(self._emails.found, known)

        # An undeclared field called `mark`, or the colour `brown`, is as good as declared.
        named = {text for text, hint in texts if hint in (Hint.NAME, Hint.PARTY, Hint.ID)}
        things = {text for text, hint in texts if hint is Hint.THING and text in HOMONYMS}
        keys = {segment.source for segment in segments if segment.role is Role.KEY and len(segment.path) > 1}
        terms |= (things | {key for key in keys if key.islower() and self._names.is_everyday(key)}) - named

    def counts(self) -> dict[str, int]:
        return {
            "name": len(self._names.found),
            "email": len(self._emails.found),
            "phone": self._numbers.count_phones(),
            "card": len(self._numbers.cards),
            "ssn": len(self._numbers.ssns),
            "iban": len(self._addresses.ibans),
            "ip": len(self._addresses.ips),
        }

    def scrub(self, segment: Segment) -> str:
        if segment.role is Role.FIXED:
            return segment.source
        is_name = segment.role is Role.VALUE and _hint(segment) is Hint.NAME
        case = (segment.source, segment.escaped, is_name)
        if case not in self._scrubbed:
            self._scrubbed[case] = apply(segment.source, self._edits(*case))
        return self._scrubbed[case]

    def _edits(self, source: str, escaped: bool, is_name: bool) -> Iterator[Edit]:
        if source in self._terms and not is_name:
            return
        for text, offsets in readings(source, escaped):
            for edits in (
                self._emails.edits(text, self._pseudonyms),
                self._addresses.edits(text, self._pseudonyms),
                self._numbers.edits(text, self._pseudonyms),
                self._names.edits(text, self._pseudonyms, is_name),
            ):
                yield from (Edit(offsets[edit.start], offsets[edit.end], edit.text) for edit in edits)
