"""The generated references are current, and the links between the pages lead somewhere."""

import re
from pathlib import Path

import pytest

from .references import COMMAND, FOLDER, PAGES
from .support import ROOT, Terminal


@pytest.mark.parametrize("name", PAGES)
def test_a_reference_is_current(name: str, tmp_path: Path) -> None:
    assert (FOLDER / name).read_text() == PAGES[name](Terminal.open(tmp_path)), f"run `{COMMAND}`"


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading() -> None:
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")]:
        for file, anchor in set(re.findall(r"]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert broken == []
