"""`python -m plurai.anonymize`: `{key, files, known, stored}` on stdin, `{files, found}` on stdout."""

import contextlib
import dataclasses
import json
import re
import sys

from . import MissingDependencyError, anonymize

INVALID_INPUT = 2
MISSING_DEPENDENCY = 4


def parse(body: bytes) -> tuple[bytes, dict[str, str], list[str], list[str]]:
    request = json.loads(body)
    if not isinstance(request, dict):
        raise ValueError("the request must be a JSON object")
    key, files = request.get("key"), request.get("files")
    if not isinstance(key, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", key):
        raise ValueError("`key` must be 64 hexadecimal digits")
    if not isinstance(files, dict) or not all(isinstance(text, str) for text in files.values()):
        raise ValueError("`files` must map each path to its text")
    for name in ("known", "stored"):
        texts = request.setdefault(name, [])
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"`{name}` must be a list of texts")
    return bytes.fromhex(key), files, request["known"], request["stored"]


def main() -> int:
    try:
        key, files, known, stored = parse(sys.stdin.buffer.read())
        with contextlib.redirect_stdout(sys.stderr):
            scrubbed = anonymize(files, key=key, known=known, stored=stored)
    except MissingDependencyError as error:
        print(error, file=sys.stderr)
        return MISSING_DEPENDENCY
    except ValueError as error:
        print(f"cannot anonymize: {error}", file=sys.stderr)
        return INVALID_INPUT
    print(json.dumps(dataclasses.asdict(scrubbed)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
