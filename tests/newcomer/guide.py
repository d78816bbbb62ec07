"""A page's code blocks, so that a test can run them as they are written."""

import re

from .support import ROOT

#: Leaves out a page's command for its own tests.
OWN_TESTS = {"MOCKYARD_BIN=": "it starts a suite that tests/run starts too"}


class Guide:
    """As a context manager, it fails if a block was neither taken nor given a reason to be left out."""

    def __init__(self, page: str, left_out: dict[str, str] | None = None):
        self.page = page
        self.unused = re.findall(r"^```\w*\n(.*?)^```", (ROOT / page).read_text(), flags=re.MULTILINE | re.DOTALL)
        for words in left_out or {}:
            self.block(words)

    def block(self, words: str, filled_in: dict[str, str] | None = None) -> str:
        """Takes the first remaining block that has these words, with a value in place of each placeholder."""
        found = [block for block in self.unused if words in block]
        assert found, f"{self.page} has no block with `{words}`"
        block: str = found[0]
        self.unused.remove(block)
        for placeholder, value in (filled_in or {}).items():
            assert placeholder in block, f"{self.page} has no `{placeholder}` in:\n{block}"
            block = block.replace(placeholder, value)
        return block

    def __enter__(self) -> "Guide":
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        assert failure or not self.unused, f"no test runs these blocks of {self.page}: {self.unused}"
