"""Scrubs a set of files together, so that a value found in one is replaced in all."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from . import formats, language
from .findings import Findings
from .pseudonyms import Pseudonyms
from .schema import Schema
from .segment import Role, Segment

_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}\Z")


@dataclass(frozen=True)
class ScrubbedFile:
    path: str
    text: str


@dataclass(frozen=True)
class Scrubbed:
    #: By original path.
    files: dict[str, ScrubbedFile]
    #: How many distinct values of each kind were found.
    found: dict[str, int]


def anonymize(
    files: Mapping[str, str], *, key: bytes, known: Iterable[str] = (), stored: Iterable[str] = ()
) -> Scrubbed:
    """Replaces names, emails, phone and card numbers, SSNs, IBANs and IP addresses with pseudonyms.

    `files` maps paths, relative to `plurai_sim/`, to texts; a path's folder and ending say how its text is read.
    `known` holds texts that are already scrubbed: a value that appears in one is left as it is.
    `stored` holds earlier results under the same key: a name that was replaced in one is replaced here too.

    Raises `MissingDependencyError` without Presidio, spaCy or an English model, and `ValueError` for a key that is not
    32 bytes or an input file that is not valid YAML.
    """
    pseudonyms = Pseudonyms(key)
    english = language.load()
    contents = {path: formats.split(path, text) for path, text in files.items()}
    paths = {path: _split_path(path) for path in files}
    schema = Schema(contents)
    segments = [segment for group in (*contents.values(), *paths.values()) for segment in group]
    findings = Findings(english, pseudonyms, schema.terms, known, stored)
    findings.read(segments)
    renamed = _unique({path: findings.rewrite(path, paths[path]) for path in files})
    result = {path: ScrubbedFile(renamed[path], findings.rewrite(text, contents[path])) for path, text in files.items()}
    return Scrubbed(result, findings.counts())


def _split_path(path: str) -> list[Segment]:
    if not path.startswith(formats.DOCUMENT_FOLDERS):
        return []
    stem = _ENDING.sub("", path)
    if re.search(r"@[^./]*\Z", stem):
        stem = path  # What looked like an ending is that of an email address.
    return [Segment(part.start(), part[0], Role.PROSE) for part in re.finditer(r"(?<=/)[^/]+", stem)]


def _unique(renamed: dict[str, str]) -> dict[str, str]:
    """Numbers the paths that became the same, as those of `McKay` and `Mckay` do. An unchanged path stays."""
    taken = {old for old, new in renamed.items() if old == new}
    for old, new in sorted(renamed.items()):
        if old == new:
            continue
        stem, number = _ENDING.sub("", new), 1
        while renamed[old] in taken:
            number += 1
            renamed[old] = f"{stem}-{number}{new[len(stem) :]}"
        taken.add(renamed[old])
    return renamed
