"""CSV, with any of the separators that record files may have, and perhaps a title above the header."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ..segment import ITEM, Role, Segment

_SAMPLE_ROWS = 50


def split(text: str) -> list[Segment]:
    separator = max(",;\t|", key=lambda candidate: _fit(text, candidate))
    rows = list(_rows(text, separator))
    width = _fit(text, separator)[2]
    header = next((row for row in rows if len(row) >= width and sum(bool(c.source) for c in row) >= min(width, 2)), [])
    columns = [cell.source for cell in header]
    for row in rows:
        siblings = list(columns)  # A list of its own tells this record from the next.
        for index, cell in enumerate(row):
            if row is header:
                cell.role, cell.path = Role.KEY, (ITEM,)
            elif header and cell.start > header[0].start and index < len(columns):
                cell.role, cell.path, cell.siblings = Role.VALUE, (ITEM, columns[index]), siblings
    return [cell for row in rows for cell in row if cell.source]


def _fit(text: str, separator: str) -> tuple[bool, int, int]:
    """Whether the separator gives columns, how many rows have the commonest width, and that width."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), _SAMPLE_ROWS))
    return max(((width > 1, count, width) for width, count in widths.items()), default=(False, 0, 0))


def _rows(text: str, separator: str) -> Iterator[list[Segment]]:
    stop = re.escape(separator) + r"\r\n"
    cells = re.compile(rf' *(?:"(?P<quoted>[^"]*(?:""[^"]*)*)" *|(?P<bare>[^{stop}]*))(?P<end>[{stop}]|\Z)')
    row: list[Segment] = []
    for match in cells.finditer(text):
        group = "bare" if match["quoted"] is None else "quoted"
        row.append(Segment(match.start(group), match[group].rstrip(), Role.PROSE))
        if match["end"] != separator:
            if any(cell.source for cell in row):
                yield row
            row = []
