"""Damage to a valid input: to its bytes, to its words, or to the JSON or YAML value that it holds."""

import contextlib
import copy
import json
import re
from collections.abc import Iterator
from random import Random
from typing import Any

import yaml

NUMBERS = [
    0,
    -1,
    1,
    0.5,
    -0.0,
    255,
    65536,
    2**31,
    2**32,
    2**53 + 1,
    2**63 - 1,
    -(2**63),
    2**64 - 1,
    2**64,
    1e308,
    1e-320,
]
TEXTS = [
    *["", " ", "\n", "\0", "é", "İß", "a\u0301", "日本語", "🙂", "\u2028", "\ufeff", "x" * 5000, "é" * 300],
    *["*", ".", "|", "%", "%ff", "{", "{}", "${", "#", "#/", "a: b", "- a", "'", '"', "\\", "(", "[a-", "a{99999}"],
    *["now+99999999999d", "today-9999 years", "9999-12-31T23:59:59Z", "0000-01-01", "2027-02-30", "1e999", "NaN"],
]
VALUES = [None, True, False, [], {}, [None], [[]], [{}], {"": None}, {"$ref": "#"}, *NUMBERS, *TEXTS]
SYNTAX = [
    *(bytes([mark]) for mark in b"\0\t\n\r \"#$%&'()*,-./:;<=>?@[\\]`{|}\x80\xc3\xff"),
    *[b"\r\n", b"\n---\n", b"&a ", b"*a ", b"<<: ", b"!!binary ", b"? ", b"|+\n", b"\\ud800", b"<!--", b"{{", b"..."],
    *(text.encode() for text in ["é", "İ", "日", "🙂", "\u00a0", "\u0085", "\u2028", "\ufeff"]),
]
NESTS = [(b"[", b"]"), (b"(", b")"), (b'{"a":', b"}"), (b"<a>", b"</a>"), (b"- ", b""), (b"", b".a"), (b"", b"+1")]
DEPTHS = [20, 120, 1000, 20000]
WORD = re.compile(rb'"[^"\n]*"|\w+')


def mutate(rng: Random, content: bytes, name: str) -> bytes:
    """`name` is the file's, whose ending says whether there is a structure to damage."""
    ending = name.rpartition(".")[2]
    if ending in ("json", "jsonl", "yaml") and rng.random() < 0.65:
        # A tsconfig.json has comments.
        with contextlib.suppress(json.JSONDecodeError):
            return restructure(rng, content, ending)
    for _ in range(rng.choice([1, 1, 2, 4])):
        content = rng.choice([damage_bytes, damage_line, damage_word, damage_word])(rng, content)
    return content


def damage_bytes(rng: Random, content: bytes) -> bytes:
    at = rng.randint(0, len(content))
    before, after = content[:at], content[at:]
    return rng.choice(
        [
            before,
            before + after[rng.randint(1, 30) :],
            before + rng.randbytes(1) + after[1:],
            before + rng.choice(SYNTAX) + after,
            before + rng.choice(SYNTAX) + after[1:],
            content.replace(b"\n", rng.choice([b"\r\n", b"\r", b" # \xc3\xa9\n"])),
        ]
    )


def damage_line(rng: Random, content: bytes) -> bytes:
    lines = content.split(b"\n")
    at = rng.randrange(len(lines))
    line = lines[at]
    lines[at : at + 1] = rng.choice([[], [line, line], [b" " + line], [line.lstrip()], [rng.choice(lines), line]])
    return b"\n".join(lines)


def damage_word(rng: Random, content: bytes) -> bytes:
    """Most sources still parse afterwards, and a name in another's place makes cycles."""
    words = list(WORD.finditer(content))
    if not words:
        return content
    word, (opening, closing), depth = rng.choice(words), rng.choice(NESTS), rng.choice(DEPTHS)
    other = rng.choice(
        [
            rng.choice(words)[0],
            rng.choice(words)[0],
            json.dumps(rng.choice(VALUES), ensure_ascii=False).encode(),
            word[0][:1] + "é".encode() + word[0][1:],
            opening * depth + word[0] + closing * depth,
        ]
    )
    return content[: word.start()] + other + content[word.end() :]


def restructure(rng: Random, content: bytes, ending: str) -> bytes:
    if ending == "jsonl":
        lines = content.splitlines()
        at = rng.randrange(len(lines))
        lines[at] = restructure(rng, lines[at], "json")
        return b"\n".join(lines) + b"\n"
    # Through JSON, so that YAML's dates are text.
    root = [json.loads(json.dumps(yaml.safe_load(content), default=str) if ending == "yaml" else content)]
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        damage_value(rng, root)
    if ending == "yaml" and rng.random() < 0.7:
        flow = rng.choice([False, None])
        return yaml.safe_dump(root[0], default_flow_style=flow, allow_unicode=True, sort_keys=False).encode()
    return json.dumps(root[0], ensure_ascii=False).encode()


def places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def damage_value(rng: Random, root: list[Any]) -> None:
    everywhere = list(places(root))
    holder, key = rng.choice(everywhere)
    value = holder[key]
    match rng.choice(["swap", "extreme", "extreme", "borrow", "drop", "repeat", "nest"]):
        case "extreme" if isinstance(value, str):
            at = rng.randint(0, len(value))
            holder[key] = rng.choice([rng.choice(TEXTS), value[:at] + rng.choice(TEXTS) + value[at:], value[:at]])
        case "extreme" if isinstance(value, int | float):
            holder[key] = rng.choice(NUMBERS)
        case "borrow":
            alike = [other[own] for other, own in everywhere if type(other[own]) is type(value)]
            holder[key] = copy.deepcopy(rng.choice(alike))
        case "drop" if holder is not root:
            del holder[key]
        case "repeat" if isinstance(holder, dict):
            holder[rng.choice([*TEXTS, key.upper()])] = copy.deepcopy(value)
        case "repeat" if holder is not root:
            holder.append(copy.deepcopy(value))
        case "nest":
            for _ in range(rng.choice([1, 5, 40])):
                holder[key] = {key: holder[key]} if isinstance(key, str) else [holder[key]]
        case _:
            holder[key] = copy.deepcopy(rng.choice(VALUES))
