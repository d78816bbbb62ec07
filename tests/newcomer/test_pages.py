"""A page that gives commands is followed by some test."""

import re

from .support import ROOT

NOT_FOLLOWED = {
    "docs/benchmarks.md": "its command builds a release and measures it",
    "docs/privacy.md": "its command downloads spaCy's model from GitHub",
    "docs/protocol.md": "its commands start a suite that tests/run starts too",
}


def test_each_page_with_a_shell_block_has_a_guide() -> None:
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    with_commands = {
        str(page.relative_to(ROOT)) for page in pages if re.search(r"^```(sh|bash)$", page.read_text(), re.MULTILINE)
    }
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert with_commands - set(re.findall(r'\bGuide\("(.+?)"', tests)) == NOT_FOLLOWED.keys()
