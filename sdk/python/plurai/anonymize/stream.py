"""Scrubs one JSON value after another, as a run sends them."""

import contextlib
import json
import re
from collections.abc import Sequence

from . import formats, language
from .findings import Findings
from .pseudonyms import Pseudonyms
from .schema import CONFIG, Schema
from .segment import Segment
from .words import word_set

# Each value is read as a line of an uploaded trace would be.
_PATH = "traces/run.jsonl"
_CONFIG_KEY = re.compile(r"^(?:tools|world_state):", re.MULTILINE)
#: The keys and fixed values of the runner's own records, which it reads back. The model may take any word for a name.
_RUNNER_TERMS = word_set("""
    actual args choice code diff differences error expected fail files hint input interrupt kind last_seq matched
    message name output pass path rendered replies result seq tool total turn verdict
""")


class Stream:
    """`stored` holds the environment's scrubbed texts. What is learnt from one value is replaced in all later ones."""

    def __init__(self, key: bytes, stored: Sequence[str]) -> None:
        english = language.load()
        self._schema = Schema({CONFIG: _config(stored)})
        self._schema.terms |= _RUNNER_TERMS
        self._findings = Findings(english, Pseudonyms(key), self._schema.terms, known=stored, stored=stored)

    def scrub(self, line: str) -> str:
        """Edits the text in place, so that numbers keep their spelling. Raises `ValueError` if it is not JSON."""
        json.loads(line, parse_int=str)
        segments = formats.split(_PATH, line)
        self._schema.mark(_PATH, segments)
        self._findings.read(segments)
        return self._findings.rewrite(line, segments)


def _config(stored: Sequence[str]) -> list[Segment]:
    """The texts come without their paths, but only the config tells tools, fields and enum values from data."""
    for text in filter(_CONFIG_KEY.search, stored):
        with contextlib.suppress(ValueError):
            return formats.split(CONFIG, text)
    return []
