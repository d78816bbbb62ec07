"""The parts of a file that may be rewritten. Whatever lies between them is syntax, and is copied."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from .escapes import unescape

#: Stands in a path for any position in a list.
ITEM = "[]"


class Role(Enum):
    KEY = auto()
    VALUE = auto()
    #: A comment or a document.
    PROSE = auto()
    #: A string in code.
    LITERAL = auto()
    #: A keyword, or a name that the mock depends on.
    FIXED = auto()


@dataclass(slots=True)
class Segment:
    start: int
    #: As it stands in the file, without its quotes.
    source: str
    role: Role
    #: Whether a backslash starts an escape.
    escaped: bool = False
    #: The keys that lead to a value, or to a key's mapping.
    path: tuple[str, ...] = ()
    #: The keys of the nearest mapping.
    siblings: Sequence[str] = ()

    @property
    def text(self) -> str:
        return unescape(self.source) if self.escaped else self.source
