"""Replaces the words of the names that were found, wherever they stand."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from .edit import Edit
from .pseudonyms import Pseudonyms
from .words import CAMEL_PART, HOMONYMS, WORD, fold

_IDENTIFIER = re.compile(r"\w+(?:[./-]\w+)*")
_JOINT = re.compile(r"[_.+-]?|,?\s+(?:[A-Z]\.?\s+)?")
_ID_SUFFIX = re.compile(r"[_.-]?[0-9]")
_QUESTION = re.compile(r"(?:Will|May|Can|Do) (?:I|you|we|they|he|she|it|the|this|that|my|not|be)\b")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]")
_SHORTEST_JOINED = 6


class _Hit(NamedTuple):
    start: int
    end: int
    word: str


class Names:
    """A name that is also an everyday word is replaced only where it reads as a name, so `I will pay` survives Will."""

    def __init__(self, terms: set[str], nouns: set[str]) -> None:
        self.found: set[tuple[str, ...]] = set()
        self._terms = terms
        self._nouns = nouns
        self._words: set[str] = set()
        self._strong: set[str] = set()
        self._unspaced: set[str] = set()
        self._pairs: set[tuple[str, ...]] = set()

    def add(self, words: list[str], weak: set[str]) -> None:
        """The `weak` words are replaced only beside the others, unless another name has them too."""
        if not weak.issuperset(words):
            self.found.add(tuple(words))
            self._words.update(words)
            self._strong.update(set(words) - weak)
            self.relate(words)
            self._unspaced.update(word for word in words if len(word) > 1 and _UNSPACED.match(word))

    def relate(self, words: list[str]) -> None:
        """Notes that the words are of one person's name."""
        self._pairs.update(permutations(words, 2))

    def is_everyday(self, text: str) -> bool:
        return fold(text) in self._nouns or fold(text) in HOMONYMS

    def edits(self, text: str, pseudonyms: Pseudonyms, is_name: bool) -> Iterator[Edit]:
        """`is_name` says that the text is a name field's value, where even a term of the config is someone's name."""
        if not is_name and text in self._terms:
            return
        hits = list(self._hits(text))
        if not hits:
            return
        # A tool or a file, mentioned in a sentence.
        terms = (term for term in _IDENTIFIER.finditer(text) if term[0] in self._terms and not term[0].istitle())
        fixed = {place for term in terms if WORD.fullmatch(term[0]) is None for place in range(*term.span())}
        for index, hit in enumerate(hits):
            neighbours = hits[max(index - 1, 0) : index + 2]
            if is_name or (hit.start not in fixed and self._reads_as_name(text, hit, neighbours)):
                yield Edit(hit.start, hit.end, pseudonyms.word(hit.word))

    def _hits(self, text: str) -> Iterator[_Hit]:
        for match in WORD.finditer(text):
            start = match.start()
            for part in self._parts(match[0]):
                if fold(part) in self._words:
                    yield _Hit(start, start + len(part), part)
                start += len(part)

    def _parts(self, word: str) -> list[str]:
        """Splits `DanaReyes`, `danareyes`, and a script that has no spaces."""
        if fold(word) in self._words or word in self._terms:
            return [word]
        if self._unspaced and _UNSPACED.search(word):
            present = sorted((name for name in self._unspaced if name in word), key=lambda name: (-len(name), name))
            return re.split(f"({'|'.join(present)})", word) if present else [word]
        if not word[1:].islower() and not word.isupper():
            parts: list[str] = CAMEL_PART.findall(word)
            # A random id falls into many short parts, one of which may happen to be a name.
            is_random = len(word) < 3 * len(parts) and not all(fold(part) in self._words for part in parts)
            return [word] if is_random else parts
        for cut in range(2, len(word) - 1) if _SHORTEST_JOINED <= len(word) <= 40 else ():
            first, last = fold(word[:cut]), fold(word[cut:])
            if first in self._words and last in self._words:
                return [word[:cut], word[cut:]]
        return [word]

    def _reads_as_name(self, text: str, hit: _Hit, neighbours: list[_Hit]) -> bool:
        is_weak = fold(hit.word) not in self._strong or (hit.word in self._terms and not hit.word.istitle())
        if not is_weak and not self.is_everyday(hit.word):
            return True
        for other in neighbours:
            joint = other != hit and _JOINT.fullmatch(text, min(hit.end, other.end), max(hit.start, other.start))
            if joint and (fold(hit.word), fold(other.word)) in self._pairs:
                return True
            if joint and joint[0] in ("", "_", ".", "+", "-") and not self.is_everyday(other.word):
                return True
        if is_weak:
            return False
        before, after = text[hit.start - 1 : hit.start], text[hit.end : hit.end + 1]
        if not hit.word.islower():
            is_in_identifier = any(side == "_" or side.isalpha() for side in (before, after))
            return not is_in_identifier and not _QUESTION.match(text, hit.start)
        is_alone = hit.word == text or (before == after and before in ("'", '"'))
        return is_alone or bool(_ID_SUFFIX.match(text, hit.end))
