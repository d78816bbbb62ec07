"""Finds people's names: by their field, by the phrase before them, by an email address, and with the model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from . import hints
from .hints import Hint
from .language import Language
from .names import Names
from .pseudonyms import Pseudonyms
from .words import HOMONYMS, NOT_NAMES, PARTICLES, WORD, fold, snake

_CAPITALISED = r"(?:[A-ZÀ-ÖØ-ÞĀ-Ž]['\u2019])?[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]+(?:-[^\W\d_]+)?(?![\w@])"
_FULL = rf"{_CAPITALISED}(?: (?:[A-Z]\.? |(?:van|von|de|der|da|del|la|bin) )*{_CAPITALISED}){{1,2}}"
_ANY = rf"(?:{_FULL}|{_CAPITALISED})"
_CUED = re.compile(
    rf"\b(?:(?i:(?:my|your|his|her) (?:first |last |full )?name(?: is|'s)|dear)|(?:Mrs?|Ms|Mx|Dr|Prof)\.?)\s+({_ANY})"
    rf"|\b(?i:you are|you're|i am|i'm|regards,|sincerely,|signed by|on behalf of|spoke (?:to|with))\s+({_FULL})"
    rf"|\b({_FULL})\"? ?[<(][\w.+-]+@"
)
_LABELLED = re.compile(rf"\b([A-Za-z_]+(?: [Nn]ame)?)[\"'*]* ?[:=][ \"'*]*({_ANY})")
_PROPER_NOUNS = re.compile(rf"\b{_FULL}")
_NAME_VALUE = re.compile(rf"{_ANY}(?:, {_ANY})?")
_COMMON_NOUN = re.compile(r"\b(?:[Tt]he|[Aa]n?|[Mm]y|[Yy]our|[Oo]ur|[Tt]heir|each|every) ([a-z]+)(?![\w@]|\.\w)")
_ONE_NAME = re.compile(r"(?:Ma?c|De|Di|La|Le)?.[^A-Z]+")
_TOKEN = re.compile(r"\w+(?:[.@+-]\w+)*")
_CONTEXTS = 8
LONGEST_NAME = 7


def _words(phrase: str) -> list[str]:
    """The words that can identify someone. Initials, and whatever is part of an id or an address, are left out."""
    plain = " ".join(token for token in phrase.split() if not re.search(r"[\d@=/]", token))
    words = [word for word in WORD.findall(plain) if len(word) > 1 or not word.isascii()]
    return [word for word in words if fold(word) not in PARTICLES] if len(words) > 1 else words


class NameFinder:
    """Reads a batch of texts, and then adds their names to `names`."""

    def __init__(self, language: Language, pseudonyms: Pseudonyms, terms: set[str]) -> None:
        self._language = language
        self._pseudonyms = pseudonyms
        self._kept = _Kept()
        self._mailboxes: set[str] = set()
        self._certain: set[str] = set()
        self._likely: set[str] = set()
        self._sentences: set[str] = set()
        self._things: set[str] = set()
        #: The words on either side of each word in lower case.
        self._lower_case: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self._nouns = {word for term in terms for word in snake(term).split("_")} | language.stop_words | NOT_NAMES
        self.names = Names(terms, self._nouns)

    def keep(self, scrubbed: str) -> None:
        self._kept.add(scrubbed)

    def read(self, text: str, hint: Hint) -> None:
        if hint is Hint.NAME and len(text.split()) <= LONGEST_NAME:
            self._certain.add(text)
        elif hint is Hint.THING and len(text.split()) <= LONGEST_NAME:
            self._things.add(" ".join(map(fold, _words(text))))
        elif hint is Hint.PARTY and _NAME_VALUE.fullmatch(text):
            self._likely.add(text)
        elif len(text.split(maxsplit=1)) > 1 and WORD.search(text):
            self._sentences.add(text)
            self._nouns.update(_COMMON_NOUN.findall(text))
            tokens = ["", *_TOKEN.findall(text), ""]
            for before, word, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
                if word.islower() and len(self._lower_case[word]) < _CONTEXTS:
                    self._lower_case[word].add((before.lower(), after.lower()))
            self._likely.update(match[match.lastindex or 0] for match in _CUED.finditer(text))
            for label, name in _LABELLED.findall(text):
                is_name = hints.of_field(label) is Hint.NAME
                is_party = hints.of_field(label) is Hint.PARTY or snake(label) in ("name", "full_name", "from", "to")
                # After `Customer:` in a transcript comes a sentence, whose first word is capitalised too.
                if is_name or (is_party and " " in name):
                    self._likely.add(name)

    def finish(self, emails: Iterable[str]) -> None:
        self._mailboxes.update("".join(WORD.findall(fold(email.partition("@")[0]))) for email in emails)
        for phrase in self._certain:
            words = _words(phrase)
            # A name field on the service holds a pseudonym, so a known `Will` came from some sentence.
            is_new_homonym = any(fold(word) in HOMONYMS for word in words)
            if not all(fold(word) in NOT_NAMES for word in words) and (is_new_homonym or not self._kept.has(words)):
                self._add(words, set(NOT_NAMES))
        cued = self._likely | set(self._spelt_in_emails())
        for phrase in cued | self._language.people(self._sentences):
            words = [word for word in _words(phrase) if word[0].isupper()]
            if self._is_plausible(words) and not self._kept.has(words):
                self._add(words, self._common(words, is_cued=phrase in cued))
        self._certain, self._likely, self._sentences = set(), set(), set()

    def _spelt_in_emails(self) -> Iterator[str]:
        """Capitalised pairs of words that an email address spells out, as `dana.reyes` or `dreyes`."""
        for text in self._sentences if self._mailboxes else ():
            for phrase in _PROPER_NOUNS.findall(text):
                for first, last in pairwise(_words(phrase)):
                    if self._mailboxes & {fold(first + last), fold(first[0] + last), fold(last + first)}:
                        yield f"{first} {last}"

    def _is_plausible(self, words: list[str]) -> bool:
        folded = [fold(word) for word in words]
        phrase = " ".join(folded)
        if not words or len(words) > LONGEST_NAME or self._things & {phrase, phrase + "s"}:
            return False
        if len(words) > 1 and words[-1].isupper() and self._things.issuperset(folded):
            return False  # A city and its state.
        return len(words) > 1 or (len(words[0]) > 2 and bool(_ONE_NAME.fullmatch(words[0])))

    def _common(self, words: list[str], is_cued: bool) -> set[str]:
        """The words that the texts also use as plain English. The model takes many a heading for a name."""
        folded = {fold(word) for word in words}
        common = folded & self._nouns
        if not is_cued:
            for word in folded:
                # `john smith` is the name again, and no sign that either is a plain word.
                is_used = any(folded.isdisjoint(beside) for beside in self._lower_case.get(word, ()))
                if is_used and self._language.is_english(word):
                    common.add(word)
        return common - HOMONYMS if is_cued or (len(words) > 1 and common <= HOMONYMS) else common

    def _add(self, words: list[str], common: set[str]) -> None:
        self.names.add([fold(word) for word in words if not self._pseudonyms.is_made_up(word)], common)


class _Kept:
    """The words, and pairs of words, of texts that are already scrubbed."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()

    def add(self, text: str) -> None:
        words = [word for word in map(fold, WORD.findall(text)) if len(word) > 1 and word not in PARTICLES]
        self._words.update(words)
        self._pairs.update(pairwise(words))

    def has(self, words: list[str]) -> bool:
        folded = [fold(word) for word in words]
        return self._words.issuperset(folded) and self._pairs.issuperset(pairwise(folded))
