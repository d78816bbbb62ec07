"""IBANs and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

from .edit import Edit
from .hints import Hint
from .language import Language
from .pseudonyms import Pseudonyms

_IBAN = re.compile(r"(?<![A-Za-z0-9])(?=([A-Za-z]{2}[0-9]{2}(?:[ -]?[A-Za-z0-9]){11,30}))")
_IBAN_VALUE = re.compile(r"[A-Z]{2}[0-9]{2}(?=.*[0-9]{4})[A-Z0-9]{11,30}")
_IP = re.compile(
    r"(?<![0-9.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?!\.?[0-9])|(?<![\w:])[0-9a-fA-F]{4}(?::[0-9a-fA-F]{0,4}){2,7}(?![\w:])"
)
#: Where an IBAN ends cannot be told from the text alone, so a kept one is known by this much of its start.
_SHORTEST_IBAN = 15
_VERSION_CUE = re.compile(r"(?i)(?:\bv|(?:version|section|release|firmware)\W{1,4})\Z")


def _compact(iban: str) -> str:
    return re.sub(r"[ -]", "", iban).upper()


def _identifies_a_host(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified or text.startswith("255."))


class Addresses:
    def __init__(self, language: Language) -> None:
        self._language = language
        self.ibans: set[str] = set()
        self.ips: set[str] = set()
        self._kept: set[str] = set()

    def keep(self, scrubbed: str) -> None:
        self._kept.update(_compact(match[1])[:_SHORTEST_IBAN] for match in _IBAN.finditer(scrubbed))
        self._kept.update(match[0].lower() for match in _IP.finditer(scrubbed))

    def find(self, text: str, hint: Hint) -> None:
        ibans = [text] if hint is Hint.IBAN else []
        for match in _IBAN.finditer(text):
            ibans += self._language.find("IBAN_CODE", match[1].upper())
        for iban in map(_compact, ibans):
            if _IBAN_VALUE.fullmatch(iban) and iban[:_SHORTEST_IBAN] not in self._kept:
                self.ibans.add(iban)
        for match in _IP.finditer(text):
            is_version = _VERSION_CUE.search(text, max(match.start() - 12, 0), match.start())
            if is_version or match[0].lower() in self._kept:
                continue
            if _identifies_a_host(match[0]) and self._language.find("IP_ADDRESS", match[0]):
                self.ips.add(match[0].lower())

    def edits(self, text: str, pseudonyms: Pseudonyms) -> Iterator[Edit]:
        for match, iban in self._ibans_in(text):
            made = pseudonyms.iban(iban)
            self.keep(made)
            places = (place for place in range(*match.span(1)) if text[place].isalnum())
            for place, character in zip(places, made, strict=False):
                if character.isdigit():
                    yield Edit(place, place + 1, character)
        for match in _IP.finditer(text) if self.ips else ():
            if match[0].lower() in self.ips:
                made = pseudonyms.ip(match[0])
                self.keep(made)
                yield Edit(*match.span(), made)

    def _ibans_in(self, text: str) -> Iterator[tuple[re.Match[str], str]]:
        for match in _IBAN.finditer(text) if self.ibans else ():
            compact = _compact(match[1])
            for length in range(_SHORTEST_IBAN, len(compact) + 1):
                if compact[:length] in self.ibans:
                    yield match, compact[:length]
