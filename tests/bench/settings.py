"""The command line, and what every section shares."""

import argparse
import os
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Settings:
    sections: list[str]
    bin_dir: Path
    node_modules: Path
    retail: Path
    rounds: int
    seconds: int
    warmup: int
    scale: float
    soak: int
    seed: int
    database_url: str
    redis_url: str
    scratch: Path
    # One for the run: PostgreSQL keeps the first server's.
    token: str = field(default_factory=lambda: secrets.token_hex(24))

    @classmethod
    def parse(cls, sections: list[str], scratch: Path) -> Self:
        parser = argparse.ArgumentParser(
            prog="tests/bench/run",
            epilog="Exits 1 if a target is missed, and 3 if something could not be measured or gave a wrong answer.",
            allow_abbrev=False,
        )
        add = parser.add_argument
        only = "the sections to run, where `scale` is all of `scale-*`, and so on (default: all)"
        groups = sorted({name.partition("-")[0] for name in sections if "-" in name})
        add("--only", nargs="+", choices=[*sections, *groups], default=sections, help=only)
        add("--bin-dir", type=Path, metavar="DIR", help="use the binaries here, and build nothing")
        add("--retail", type=Path, metavar="DIR", default=ROOT.parent / "shared/tau/retail", help="τ-bench retail")
        add("--rounds", type=int, default=5, help="timed rounds for each server (default: %(default)s)")
        add("--seconds", type=int, default=5, help="the length of a round (default: %(default)s)")
        add("--warmup", type=int, default=15, help="seconds of load before a server's rounds (default: %(default)s)")
        add("--scale", type=float, default=1, help="multiplies the large inputs and session counts (default: 1)")
        add("--soak", type=int, default=600, metavar="SECONDS", help="the soak's length (default: %(default)s)")
        add("--seed", type=int, default=secrets.randbelow(10**6), help="for generated inputs (default: a fresh one)")
        add("--node-modules", type=Path, required=True, help=argparse.SUPPRESS)
        given = parser.parse_args()
        if min(given.rounds, given.seconds, given.warmup, given.soak) < 1:
            parser.error("--rounds, --seconds, --warmup and --soak must be 1 or more")
        if not 0.01 <= given.scale <= 2:
            parser.error("--scale must be from 0.01 to 2")
        if set(given.only) - {"features", "scan", "sdks"} and not (given.retail / "plurai_sim").is_dir():
            parser.error(f"{given.retail} has no plurai_sim: give --retail DIR, or --only features")
        return cls(
            sections=[name for name in sections if name in given.only or name.partition("-")[0] in given.only],
            bin_dir=given.bin_dir.resolve(),
            node_modules=given.node_modules.resolve(),
            retail=given.retail.resolve(),
            rounds=given.rounds,
            seconds=given.seconds,
            warmup=given.warmup,
            scale=given.scale,
            soak=given.soak,
            seed=given.seed,
            database_url=os.environ["MOCKYARD_TEST_DATABASE_URL"],
            redis_url=os.environ["MOCKYARD_TEST_REDIS_URL"],
            scratch=scratch,
        )

    @property
    def airline(self) -> Path:
        return self.retail.parent / "airline"

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def ladder(self, largest: int) -> list[int]:
        """A small, a usual and a ten-times size."""
        return [self.scaled(largest // step) for step in (100, 10, 1)]

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))
