"""What the tests share. Every person in them is made up."""

from collections.abc import Iterable

from plurai.anonymize import anonymize

KEY = bytes(range(32))
CONFIG = "plurai.config.yaml"


def scrub(files: dict[str, str], known: Iterable[str] = (), key: bytes = KEY) -> dict[str, str]:
    return {path: file.text for path, file in anonymize(files, key=key, known=known).files.items()}


def scrub_document(text: str) -> str:
    return scrub({"rag_corpus/a.txt": text})["rag_corpus/a.txt"]
