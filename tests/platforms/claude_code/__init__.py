"""The real Claude Code CLI from npm, and the scripted model of tests/frameworks."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "frameworks"))
