"""Finds people's names: by their field, by the phrase before them, by an email address, and with the model."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from . import hints
from .hints import Hint
from .language import Language
from .names import Names
from .pseudonyms import looks_made_up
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
_LONGEST_NAME = 7


def _words(phrase: str) -> list[str]:
    """The words that can identify someone. Initials, and whatever is part of an id or an address, are left out."""
    plain = " ".join(token for token in phrase.split() if not re.search(r"[\d@=/]", token))
    words = [word for word in WORD.findall(plain) if len(word) > 1 or not word.isascii()]
    return [word for word in words if fold(word) not in PARTICLES] if len(words) > 1 else words


class NameFinder:
    def __init__(self, language: Language, terms: set[str]) -> None:
        self._language = language
        self._terms = terms
        self._certain: set[str] = set()
        self._likely: set[str] = set()
        self._sentences: set[str] = set()
        self._things: set[str] = set()
        self._nouns = {word for term in terms for word in snake(term).split("_")} | language.stop_words | NOT_NAMES

    def read(self, text: str, hint: Hint) -> None:
        if hint is Hint.NAME and len(text.split()) <= _LONGEST_NAME:
            self._certain.add(text)
        elif hint is Hint.THING and len(text.split()) <= _LONGEST_NAME:
            self._things.add(" ".join(map(fold, _words(text))))
        elif hint is Hint.PARTY and _NAME_VALUE.fullmatch(text):
            self._likely.add(text)
        elif len(text.split(maxsplit=1)) > 1 and WORD.search(text):
            self._sentences.add(text)
            self._nouns.update(_COMMON_NOUN.findall(text))
            self._likely.update(match[match.lastindex or 0] for match in _CUED.finditer(text))
            for label, name in _LABELLED.findall(text):
                is_name = hints.of_field(label) is Hint.NAME
                is_party = hints.of_field(label) is Hint.PARTY or snake(label) in ("name", "full_name", "from", "to")
                # After `Customer:` in a transcript comes a sentence, whose first word is capitalised too.
                if is_name or (is_party and " " in name):
                    self._likely.add(name)

    def finish(self, emails: Iterable[str], known: Iterable[str]) -> Names:
        seen = _Known(known)
        names = Names(self._terms, self._nouns | HOMONYMS)
        for phrase in self._certain:
            words = _words(phrase)
            # A name field on the service holds a pseudonym, so a known `Will` came from some sentence.
            is_new_homonym = any(fold(word) in HOMONYMS for word in words)
            if not all(fold(word) in NOT_NAMES for word in words) and (is_new_homonym or not seen.has(words)):
                self._add(names, seen, words, NOT_NAMES)
        for phrase in self._likely | self._language.people(self._sentences) | set(self._spelt_in(emails)):
            words = [word for word in _words(phrase) if word[0].isupper()]
            if self._is_plausible(words) and not seen.has(words):
                self._add(names, seen, words, NOT_NAMES if self._is_full(words) else self._nouns)
        return names

    def _spelt_in(self, emails: Iterable[str]) -> Iterator[str]:
        """Capitalised pairs of words that an email address spells out, as `dana.reyes` or `dreyes`."""
        mailboxes = {"".join(WORD.findall(fold(email.partition("@")[0]))) for email in emails}
        for text in self._sentences if mailboxes else ():
            for phrase in _PROPER_NOUNS.findall(text):
                for first, last in pairwise(_words(phrase)):
                    if mailboxes & {fold(first + last), fold(first[0] + last), fold(last + first)}:
                        yield f"{first} {last}"

    def _is_plausible(self, words: list[str]) -> bool:
        folded = [fold(word) for word in words]
        phrase = " ".join(folded)
        if not words or len(words) > _LONGEST_NAME or self._things & {phrase, phrase + "s"}:
            return False
        if len(words) > 1 and words[-1].isupper() and self._things.issuperset(folded):
            return False  # A city and its state.
        if len(words) == 1 and (words[0].isupper() or len(words[0]) < 3):
            return False
        return any(word not in self._nouns for word in folded) or self._is_full(words)

    def _is_full(self, words: list[str]) -> bool:
        """Whether the phrase is two or more words, of which none is only a common noun."""
        return len(words) > 1 and all(fold(word) in HOMONYMS or fold(word) not in self._nouns for word in words)

    @staticmethod
    def _add(names: Names, seen: "_Known", words: list[str], common: set[str] | frozenset[str]) -> None:
        fresh = [fold(word) for word in words if not (looks_made_up(word) and seen.has([word]))]
        names.add([word for word in fresh if word not in common])


class _Known:
    """The words, and pairs of words, of texts that are already scrubbed."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()
        for text in texts:
            words = [word for word in map(fold, WORD.findall(text)) if len(word) > 1 and word not in PARTICLES]
            self._words.update(words)
            self._pairs.update(pairwise(words))

    def has(self, words: list[str]) -> bool:
        folded = [fold(word) for word in words]
        return self._words.issuperset(folded) and self._pairs.issuperset(pairwise(folded))
