"""Keyed stand-ins, which depend only on the key and the value. Those of numbers are permutations, so none collide."""

import hmac
import math
import re
import unicodedata

from .words import WORD

KEY_BYTES = 32
_ONSETS = "b d f g h k l m n p r s t v z br dr kr tr st".split()  # noqa: SIM905
_VOWELS = "aeiou"
_CODAS = "lmnrstkx"
_SYLLABLES = 5
_SHAPE = re.compile(rf"(?:(?:{'|'.join(_ONSETS)})[{_VOWELS}]){{{_SYLLABLES}}}[{_CODAS}]")
_ROUNDS = 8
#: The digits of a phone number that change. Those before them come and go with the way that it is written.
SUBSCRIBER_DIGITS = 7


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        if len(key) != KEY_BYTES:
            raise ValueError(f"the key must be {KEY_BYTES} bytes")
        self._key = key
        self._made_up: set[str] = set()

    def keep(self, scrubbed: str) -> None:
        """Notes the made-up words of a text, so that none of them gets a pseudonym in its turn."""
        self._made_up.update(word for word in WORD.findall(scrubbed.lower()) if _SHAPE.fullmatch(word))

    def is_made_up(self, word: str) -> bool:
        return word.lower() in self._made_up

    def word(self, word: str) -> str:
        """One of 8e10 words, in the letter case of the original."""
        if self.is_made_up(word):
            return word
        number = self._hash("word", unicodedata.normalize("NFC", word.casefold()))
        made = ""
        for choices in (*(_ONSETS, _VOWELS) * _SYLLABLES, _CODAS):
            number, index = divmod(number, len(choices))
            made += choices[index]
        if word.isupper():
            return made.upper()
        return made if word[0].islower() else made.capitalize()

    def digits(self, digits: str) -> str:
        """As many digits. A zero leads only if one did, so a bare number stays one."""
        if digits[0] == "0":
            return "0" + (self.digits(digits[1:]) if len(digits) > 1 else "")
        low = 10 ** (len(digits) - 1)
        return str(low + self._permute("digits", int(digits) - low, 9 * low))

    def phone(self, digits: str) -> str:
        return digits[:-SUBSCRIBER_DIGITS] + self.digits(digits[-SUBSCRIBER_DIGITS:])

    def card(self, digits: str) -> str:
        """Keeps the network's two digits, the Luhn sum, and the last four, so that every mention of those agrees."""
        head, middle, tail = digits[:2], digits[2:-5], digits[-4:]
        middle = str(self._permute(f"card {head} {tail}", int(middle), 10 ** len(middle))).zfill(len(middle))
        candidates = (f"{head}{middle}{check}{tail}" for check in range(10))
        return next(card for card in candidates if _luhn(card) == _luhn(digits))

    def iban(self, iban: str) -> str:
        """Keeps the letters, and has valid check digits."""
        country, account = iban[:2], iban[4:]
        digits = re.sub(r"\D", "", account)
        made = iter(str(self._permute("iban", int(digits), 10 ** len(digits))).zfill(len(digits)))
        account = re.sub(r"\d", lambda _: next(made), account)
        remainder = int("".join(str(int(c, 36)) for c in f"{account}{country}00")) % 97
        return f"{country}{98 - remainder:02}{account}"

    def ip(self, address: str) -> str:
        if ":" in address:
            made = iter(f"{self._hash('ip', address.lower()):064x}")
            return re.sub(r"[^:]", lambda _: next(made), address)
        octets = [int(octet) for octet in address.split(".")]
        ranges = [range(10) if n < 10 else range(10, 100) if n < 100 else range(100, 256) for n in octets]
        rank = 0
        for octet, span in zip(octets, ranges, strict=True):
            rank = rank * len(span) + span.index(octet)
        rank = self._permute("ip", rank, math.prod(map(len, ranges)))
        parts = []
        for span in ranges:
            rank, index = divmod(rank, len(span))
            parts.append(str(span[index]))
        return ".".join(parts)

    def _hash(self, purpose: str, value: str) -> int:
        return int.from_bytes(hmac.digest(self._key, f"{purpose}\0{value}".encode(), "sha256"), "big")

    def _permute(self, purpose: str, number: int, size: int) -> int:
        """A permutation of `range(size)`: a Feistel network, applied until its result falls in the range."""
        half = (size.bit_length() + 1) // 2
        mask = (1 << half) - 1
        while True:
            left, right = number >> half, number & mask
            for step in range(_ROUNDS):
                left, right = right, left ^ (self._hash(purpose, f"{size} {step} {right}") & mask)
            number = left << half | right
            if number < size:
                return number


def _luhn(digits: str) -> int:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits))) % 10
