"""Phone numbers, card numbers and SSNs, which are matched by their digits whatever the punctuation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .edit import Edit
from .hints import Hint
from .language import Language
from .pseudonyms import SUBSCRIBER_DIGITS, Pseudonyms

_RUN = re.compile(r"[0-9](?:(?:[ \t\u00a0\u202f()./_\u2010-\u2015-]{1,3}|\r?\n[ \t]*)?[0-9]){6,}")
_GROUP = re.compile(r"[0-9]+")
_CARD = re.compile(
    r"(?<![^\W_])(?<![0-9]\.)(?=([2-6][0-9]{12,18}|[2-6][0-9]{3}([\s.-]+)"
    r"(?:[0-9]{4}\2[0-9]{4}\2[0-9]{4}|[0-9]{6}\2[0-9]{4,5}))(?![^\W_]))"
)
_SSN = re.compile(r"(?<![\w-])[0-9]{3}-[0-9]{2}-[0-9]{4}(?![\w]|-[0-9])")
_CUED_SSN = re.compile(r"(?i)\b(?:ssn|social security)\b\D{0,20}([0-9]{3}[ .-]?[0-9]{2}[ .-]?[0-9]{4})\b")
_PHONE = re.compile(r"(?<![\w#$€£.+-])\+?\(?[0-9](?:[ \u00a0().\u2010-\u2015-]{0,2}[0-9]){6,14}(?![\w]|[:,][0-9])")
_NORTH_AMERICAN = re.compile(
    r"(?<![\w#$-])(?<![0-9]\.)(?:1[ .-])?(?:\([0-9]{3}\) ?|[2-9][0-9]{2}[ .\u2010-\u2015-])"
    r"[0-9]{3}[ .\u2010-\u2015-][0-9]{4}(?!\w|[.-][0-9])"
)
_NOT_A_PHONE = re.compile(
    r"(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b.*|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b.*|\+?\d+\.\d+|\d{5}-\d{4}"
    r"|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d{1,3}(?:\.\d{1,3}){3}"
)
_PHONE_CUE = re.compile(
    r"(?i)(?<![a-z])(?:(?:tele|cell)?phone|mobile|cell|tel|fax|call(?:ed|ing)?|dial|text|ring|reach(?:ed)?|sms|whatsapp"
    r"|my number)(?:[\W_]+(?:me|us|him|her|them|back|at|on|is|was|to|from|number|no))*\W*\Z"
)
_ID_CUE = re.compile(
    r"(?i)(?<![a-z])(?:order|tracking|invoice|item|product|id|sku|ref|reference|ticket|serial|part|isbn|imei|booking)s?"
    r"(?:[\W_]+(?:number|no|id|is))*\W*\Z"
)
_CUE_REACH = 40
_LENGTHS = {Hint.PHONE: range(7, 16), Hint.CARD: range(12, 20), Hint.SSN: range(9, 10)}
#: Enough of a phone number's end to tell it from others, with or without its country's code.
_PHONE_END = 9


def _digits(text: str) -> str:
    return "".join(_GROUP.findall(text))


def _phone_end(digits: str) -> str:
    return digits.lstrip("0")[-_PHONE_END:]


def _stretches(groups: list[re.Match[str]], first: int) -> Iterator[tuple[list[re.Match[str]], str]]:
    """Ever more groups from the `first`, with their digits, for as long as those could be one number."""
    digits = ""
    for last in range(first, len(groups)):
        digits += groups[last][0]
        if len(digits) > _LENGTHS[Hint.CARD][-1]:
            return
        if len(digits) >= SUBSCRIBER_DIGITS:
            yield groups[first : last + 1], digits


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    return (list(_GROUP.finditer(text, *run.span())) for run in _RUN.finditer(text))


def _follows(cue: re.Pattern[str], match: re.Match[str]) -> bool:
    return bool(cue.search(match.string, max(match.start() - _CUE_REACH, 0), match.start()))


class Numbers:
    def __init__(self, language: Language) -> None:
        self._language = language
        self.cards: set[str] = set()
        self.ssns: set[str] = set()
        #: By their last digits, the ways that each was written.
        self._phones: defaultdict[str, set[str]] = defaultdict(set)
        self._kept: set[str] = set()

    def keep(self, scrubbed: str) -> None:
        for groups in _runs(scrubbed):
            for first in range(len(groups)):
                for _, digits in _stretches(groups, first):
                    self._kept.update((digits, _phone_end(digits)))

    def count_phones(self) -> int:
        return sum(
            not any(other != form and other.endswith(form) for other in forms)
            for forms in self._phones.values()
            for form in forms
        )

    def find(self, text: str, hint: Hint) -> None:
        if not _RUN.search(text):
            return
        if hint in _LENGTHS:
            self._find_hinted(text, hint)
        for match in _CARD.finditer(text):
            is_id = (hint is Hint.ID or _follows(_ID_CUE, match)) and match[1].isdecimal()
            if not is_id and self._language.is_card(_digits(match[1])):
                self._add(self.cards, [match[1]])
        self._add(self.ssns, _CUED_SSN.findall(text))
        if hint is not Hint.ID:
            self._add(self.ssns, (match[0] for match in _SSN.finditer(text) if not _follows(_ID_CUE, match)))
            for match in _NORTH_AMERICAN.finditer(text):
                if not _follows(_ID_CUE, match):
                    self._add_phone(_digits(match[0]))
        for match in _PHONE.finditer(text):
            if not _NOT_A_PHONE.fullmatch(match[0]):
                self._find_phone(match, hint)

    def _find_hinted(self, text: str, hint: Hint) -> None:
        for run in _RUN.finditer(text):
            digits = _digits(run[0].removesuffix(".0"))
            # `card: credit_card_4421486` holds an id.
            if len(digits) not in _LENGTHS[hint] or text[: run.start()].endswith("_"):
                continue
            if hint is Hint.PHONE:
                self._add_phone(digits)
            else:
                self._add(self.cards if hint is Hint.CARD else self.ssns, [digits])

    def _find_phone(self, match: re.Match[str], hint: Hint) -> None:
        number = match[0]
        is_international = number[0] == "+" and len(_digits(number)) > 8
        is_national = number[0] in "0(" and not number.isdecimal() and hint is not Hint.ID
        is_cued = _follows(_PHONE_CUE, match)
        if is_international or is_cued or (is_national and not _follows(_ID_CUE, match)):
            # Presidio knows where a real number ends. A made-up one is taken whole, given a `+` or a cue.
            real = self._language.find("PHONE_NUMBER", number)
            for found in real or ([number] if is_international or is_cued else []):
                self._add_phone(_digits(found))

    def _add(self, found: set[str], numbers: Iterable[str]) -> None:
        found |= set(map(_digits, numbers)) - self._kept

    def _add_phone(self, digits: str) -> None:
        if len(digits.lstrip("0")) >= SUBSCRIBER_DIGITS and _phone_end(digits) not in self._kept:
            self._phones[digits[-SUBSCRIBER_DIGITS:]].add(digits.lstrip("0"))

    def edits(self, text: str, pseudonyms: Pseudonyms) -> Iterator[Edit]:
        makers = {Hint.PHONE: pseudonyms.phone, Hint.CARD: pseudonyms.card, Hint.SSN: pseudonyms.digits}
        for groups, digits, kind in self._matches(text):
            made = makers[kind](digits)
            self.keep(made)
            places = (place for group in groups for place in range(*group.span()))
            for place, digit in zip(places, made, strict=True):
                yield Edit(place, place + 1, digit)

    def _matches(self, text: str) -> Iterator[tuple[list[re.Match[str]], str, Hint]]:
        """The longest stretches of whole groups of digits that spell a found number."""
        for groups in _runs(text):
            first = 0
            while first < len(groups):
                longest = None
                for stretch, digits in _stretches(groups, first):
                    if kind := self._kind(digits, is_punctuated=len(stretch) > 1):
                        longest = (stretch, digits, kind)
                if longest:
                    yield longest
                first += len(longest[0]) if longest else 1

    def _kind(self, digits: str, is_punctuated: bool) -> Hint | None:
        if digits in self.cards:
            return Hint.CARD
        if digits in self.ssns:
            return Hint.SSN
        short = digits.lstrip("0")
        for form in self._phones.get(digits[-SUBSCRIBER_DIGITS:], ()):
            has_country_code = short.endswith(form) and len(short) - len(form) <= 4
            lacks_prefix = form.endswith(short) and (is_punctuated or len(short) > SUBSCRIBER_DIGITS)
            if has_country_code or lacks_prefix:
                return Hint.PHONE
        return None
