"""Damaged files: a splitter refuses one, or gives segments that are where it says."""

from random import Random

import pytest

from plurai.anonymize.formats import split

SAMPLES = {
    "records/a.json": '{"users": [{"name": "A \\"B\\" \\u00e9", "age": -1.5e3, "tags": [true, null]}, {}]}',
    "records/a.jsonl": '{"name": "A"}\n\n{"note": ["x", {"y": 2}]}\n',
    "records/a.csv": 'Title\r\n\r\nid;name\r\n1;"A ""B"";\nC"\r\n2; D \r\n',
    "records/a.yaml": "# Note\nusers:\n  - &a { name: 'A', bio: \"b\\n\" }\n  - text: |\n      c\n  - *a\n",
    "mocks.star": "def f(world):  # Note\n    return f\"{world['a']} b\" + '''c''' + r'\\d'\n",
    "simulate.mjs": "/* Note */ const a = `b ${c('d')}`; // It's\nsay(\"e\\\"\");\n",
}
PIECES = [*"\"'`\\{}[],:;#&*|\n\r\t \0é\ufeff😀", "//", "/*", "\\u", '"""']


def damaged(rng, text):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.randint(0, 6)
        text = text[:start] + rng.choice(["", rng.choice(PIECES), text[start:end] * 3]) + text[end:]
    return text


@pytest.mark.parametrize("path", SAMPLES)
def test_segments_are_where_they_say(path):
    rng, accepted = Random(path), 0
    for _ in range(1_500):
        text = damaged(rng, SAMPLES[path])
        try:
            segments = split(path, text)
        except ValueError:
            continue
        accepted += 1
        done = 0
        for segment in sorted(segments, key=lambda segment: (segment.start, len(segment.source))):
            assert segment.start >= done, repr(text)
            assert text.startswith(segment.source, segment.start), repr(text)
            assert len(segment.text) <= len(segment.source)
            done = segment.start + len(segment.source)
    assert accepted > 100
