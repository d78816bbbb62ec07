"""`python -m plurai.anonymize`: `{key, files, known, stored}` on stdin, `{files, found}` on stdout.

With `--stream`, the first line is `{key, stored}`, and is answered with `{"ready": true}`. Each later line is a JSON
value, and is answered with that value, scrubbed.
"""

import argparse
import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

from . import MissingDependencyError, anonymize
from .stream import Stream

INVALID_INPUT = 2
MISSING_DEPENDENCY = 4


def parse(body: bytes) -> tuple[bytes, dict[str, Any]]:
    request = json.loads(body)
    if not isinstance(request, dict):
        raise ValueError("the request must be a JSON object")
    key = request.get("key")
    if not isinstance(key, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", key):
        raise ValueError("`key` must be 64 hexadecimal digits")
    for name in ("known", "stored"):
        texts = request.setdefault(name, [])
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"`{name}` must be a list of texts")
    return bytes.fromhex(key), request


def answer_files(source: BinaryIO) -> Iterator[str]:
    key, request = parse(source.read())
    files = request.get("files")
    if not isinstance(files, dict) or not all(isinstance(text, str) for text in files.values()):
        raise ValueError("`files` must map each path to its text")
    yield json.dumps(dataclasses.asdict(anonymize(files, key=key, known=request["known"], stored=request["stored"])))


def answer_lines(source: BinaryIO) -> Iterator[str]:
    key, request = parse(source.readline())
    stream = Stream(key, request.pop("stored"))
    yield json.dumps({"ready": True})
    for line in source:
        yield stream.scrub(line.rstrip(b"\r\n").decode())


def main() -> int:
    parser = argparse.ArgumentParser("python -m plurai.anonymize", description=__doc__)
    parser.add_argument("--stream", action="store_true", help="answer line by line")
    answer = answer_lines if parser.parse_args().stream else answer_files
    output = sys.stdout.buffer
    try:
        with contextlib.redirect_stdout(sys.stderr):
            for line in answer(sys.stdin.buffer):
                output.write(line.encode() + b"\n")
                output.flush()
    except MissingDependencyError as error:
        print(error, file=sys.stderr)
        return MISSING_DEPENDENCY
    except ValueError as error:
        print(f"cannot anonymize: {error}", file=sys.stderr)
        return INVALID_INPUT
    return 0


if __name__ == "__main__":
    sys.exit(main())
