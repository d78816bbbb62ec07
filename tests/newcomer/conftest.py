from pathlib import Path

import pytest

from .support import ROOT, Terminal


@pytest.fixture
def terminal(tmp_path: Path) -> Terminal:
    terminal = Terminal.open(tmp_path)
    terminal.run("git init --quiet")
    return terminal


@pytest.fixture
def billing(terminal: Terminal) -> Terminal:
    terminal.copy(ROOT / "examples/billing")
    return terminal
