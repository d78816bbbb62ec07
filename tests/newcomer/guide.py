"""A page's code blocks, so that a test can run them as they are written."""

import re

from .support import ROOT


class Guide:
    """As a context manager, it fails if a block was neither taken nor given a reason to be left out."""

    def __init__(self, page: str, left_out: dict[str, str] | None = None):
        self.page = page
        self.unused = re.findall(r"^```\w*\n(.*?)^```", (ROOT / page).read_text(), flags=re.MULTILINE | re.DOTALL)
        for words in left_out or {}:
            self.block(words)

    def block(self, words: str) -> str:
        """Takes the first remaining block that has these words."""
        found = [block for block in self.unused if words in block]
        assert found, f"{self.page} has no block with `{words}`"
        self.unused.remove(found[0])
        return str(found[0])

    def __enter__(self) -> "Guide":
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        assert failure or not self.unused, f"no test runs these blocks of {self.page}: {self.unused}"
