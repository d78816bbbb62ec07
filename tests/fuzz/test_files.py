"""Each kind of file, through commands that make no request, so that a damaged address is never contacted."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import pytest

from .mutation import mutate
from .support import REPOSITORY, SAMPLES, copy_sample, fuzz, mockyard

PETS = SAMPLES / "pets"
SOURCES = SAMPLES / "sources"
BILLING = REPOSITORY / "examples/billing"
AGENTS = REPOSITORY / "sdk/node/tests/agents"
PLATFORMS = REPOSITORY / "tests/platforms"
CONFIG = "plurai_sim/plurai.config.yaml"
GENERATE = "generate --no-model --records 3"


@dataclass
class Target:
    sample: Path
    files: str
    """Globs, with spaces between them. Each input is damage to one file."""
    command: str
    codes: tuple[int, ...] = (0,)
    """What the command may exit with on the sample as it is."""
    again: str | None = None
    """If set, the damage is to what `command` leaves, and this is run on it."""


TARGETS = {
    "config": Target(PETS, CONFIG, "check"),
    "config to generate from": Target(PETS, CONFIG, GENERATE),
    "csv": Target(PETS, "plurai_sim/records/*.csv", "check"),
    "other records": Target(PETS, "plurai_sim/records/*.json* plurai_sim/records/*.yaml", "check"),
    "scenarios": Target(PETS, "plurai_sim/scenarios.yaml", "audit", (0, 1)),
    "evals": Target(PETS, "plurai_sim/evals.yaml", "replay recording.jsonl", (0, 1)),
    "handlers": Target(PETS, "plurai_sim/mocks.star", "replay recording.jsonl", (0, 1)),
    "recording": Target(PETS, "recording.jsonl", "replay recording.jsonl", (0, 1)),
    "generate's inputs": Target(PETS, "plurai_sim/*_*.yaml", GENERATE),
    "traces": Target(SOURCES, "traces.jsonl", "import traces.jsonl --scenario 1"),
    "openapi": Target(SOURCES, "openapi.yaml", "import openapi.yaml"),
    "tool list": Target(SOURCES, "tools.json", "import tools.json"),
    "editing by import": Target(
        SOURCES, f"{CONFIG} plurai_sim/imports.json", "import openapi.yaml", again="import openapi-next.yaml"
    ),
    "editing by scan": Target(BILLING, CONFIG, "scan --yes"),
    "python": Target(BILLING, "billing_agent/*.py", "scan --yes"),
    "javascript": Target(AGENTS / "langchain-agent", "*.cjs package.json", "scan"),
    "typescript": Target(AGENTS / "ai-agent", "src/**/*.ts tsconfig.json", "scan"),
    "typescript graph": Target(AGENTS / "langgraph", "src/*.ts langgraph.json", "scan"),
    "n8n": Target(PLATFORMS / "n8n", "every-tool.json", "scan every-tool.json", (0, 1)),
    "claude code": Target(PLATFORMS / "claude_code/shop", "**/*.md **/*.json", "scan"),
    "agent script": Target(PLATFORMS / "agentforce/library", "**/*.agent", "scan"),
    "agentforce metadata": Target(PLATFORMS / "agentforce/outfitters", "**/*.xml **/*.json **/*.*Bundle", "scan"),
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_damaged_file_causes_no_crash(tmp_path: Path, name: str) -> None:
    target = TARGETS[name]
    accepted = copy_sample(target.sample, tmp_path / "sample")
    outcome = mockyard(target.command, accepted)
    assert outcome.code in target.codes, outcome.output

    def damage(rng: Random, folder: Path) -> str:
        file = rng.choice(sorted(file for pattern in target.files.split() for file in folder.glob(pattern)))
        file.write_bytes(mutate(rng, file.read_bytes(), file.name))
        return (target.again or target.command) + rng.choice(["", " --json"])

    fuzz(name, accepted if target.again else target.sample, tmp_path, damage)
