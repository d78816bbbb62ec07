"""Everything personal in a set of texts, and its replacement."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from . import hints
from .addresses import Addresses
from .edit import Edit, apply
from .emails import Emails
from .escapes import readings
from .find_names import LONGEST_NAME, NameFinder
from .formats import json_text
from .hints import Hint
from .language import Language
from .numbers import Numbers
from .pseudonyms import Pseudonyms
from .segment import Role, Segment
from .words import HOMONYMS, WORD, fold


def _hint(segment: Segment) -> Hint:
    if segment.role is Role.KEY and segment.source.isdecimal():
        return Hint.ID
    if segment.role not in (Role.VALUE, Role.LITERAL):
        return Hint.NONE
    hint = hints.of_value(segment.path, segment.siblings)
    # In `last_name = "surname"` the literal names a field.
    return Hint.NONE if segment.role is Role.LITERAL and hint is Hint.NAME and segment.source.islower() else hint


def _texts(segments: Iterable[Segment]) -> Iterator[tuple[str, Hint]]:
    for segment in segments:
        if segment.role is Role.FIXED:
            continue
        text = readings(segment.source, segment.escaped)[0].text.strip()
        if text.startswith(('{"', "[{", '["', "{\n", "[\n")) and text.endswith(("}", "]")):
            # JSON in a string or a cell, such as a tool call's arguments.
            inner = json_text.split(segment.text.replace('""', '"') if text.startswith('{""') else segment.text)
            if all(part.role is not Role.PROSE for part in inner):
                for part in inner:
                    part.path = (*segment.path, *part.path)
                yield from _texts(inner)
                continue
        yield text, _hint(segment)


def _full_names(segments: Iterable[Segment]) -> Iterable[list[str]]:
    """The words of each record's name fields."""
    records: defaultdict[int, list[str]] = defaultdict(list)
    for segment in segments:
        if segment.role is Role.VALUE and _hint(segment) is Hint.NAME:
            records[id(segment.siblings)] += map(fold, WORD.findall(segment.text))
    return (words for words in records.values() if len(words) <= LONGEST_NAME)


def _is_code(text: str) -> bool:
    return len(text) <= 3 and text.isupper()


class Findings:
    """Grows with each batch of segments that it reads. The pseudonyms in `known`, and those that it makes, stay."""

    def __init__(
        self, language: Language, pseudonyms: Pseudonyms, terms: set[str], known: Iterable[str], stored: Iterable[str]
    ) -> None:
        self._pseudonyms = pseudonyms
        self._emails, self._numbers, self._addresses = Emails(), Numbers(language), Addresses(language)
        self._finder = NameFinder(language, pseudonyms, terms)
        self._names = self._finder.names
        self._terms = terms
        self._stored_words = {fold(word) for text in stored for word in WORD.findall(text)}
        self._scrubbed: dict[tuple[str, bool, bool], str] = {}
        for text in known:
            for reading in readings(text, escaped=False):
                for keeper in (pseudonyms, self._emails, self._numbers, self._addresses, self._finder):
                    keeper.keep(reading.text)

    def read(self, segments: list[Segment]) -> None:
        self._scrubbed.clear()
        texts = set(_texts(segments))
        emails: set[str] = set()
        for text, hint in sorted(texts, key=lambda pair: pair[0]):
            emails |= self._emails.find(text)
            self._numbers.find(text, hint)
            self._addresses.find(text, hint)
            self._finder.read(text, hint)
        self._finder.finish(emails)
        self._recall_names(text for text, _ in texts)
        for words in _full_names(segments):
            self._names.relate(words)

        # An undeclared field called `mark`, the colour `brown` or the airport `MIA` is as good as declared.
        named = {text for text, hint in texts if hint in (Hint.NAME, Hint.PARTY, Hint.ID)}
        things = {text for text, hint in texts if hint is Hint.THING and (text in HOMONYMS or _is_code(text))}
        keys = {segment.source for segment in segments if segment.role is Role.KEY and len(segment.path) > 1}
        self._terms |= (things | {key for key in keys if key.islower() and self._names.is_everyday(key)}) - named

    def _recall_names(self, texts: Iterable[str]) -> None:
        """A word whose pseudonym is on the service was found to be a name before, perhaps in a file not given now."""
        words = {fold(word) for text in texts for word in WORD.findall(text)} if self._stored_words else set()
        for word in sorted(words - self._stored_words):
            if fold(self._pseudonyms.word(word)) in self._stored_words:
                self._names.add([word], set())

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

    def rewrite(self, text: str, segments: Iterable[Segment]) -> str:
        """`text` with each of its segments scrubbed."""
        scrubbed = ((part, self._scrub(part)) for part in segments)
        return apply(text, (Edit(p.start, p.start + len(p.source), new) for p, new in scrubbed if new != p.source))

    def _scrub(self, segment: Segment) -> str:
        if segment.role is Role.FIXED:
            return segment.source
        is_name = _hint(segment) is Hint.NAME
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
                for edit in edits:
                    self._pseudonyms.keep(edit.text)
                    yield Edit(offsets[edit.start], offsets[edit.end], edit.text)
