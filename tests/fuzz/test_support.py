"""The fuzzer itself: it sees each kind of crash, and its inputs vary and repeat."""

from pathlib import Path

import pytest

from .mutation import mutate
from .support import SAMPLES, execute, generator


@pytest.mark.parametrize(
    ("script", "crash"),
    [
        ("echo 'error: no such key' >&2; exit 2", None),
        ("echo \"thread 'worker' panicked at src/a.rs:1:2:\" >&2", "panicked at src/a.rs:1:2:\n"),
        ("exit 101", "it exited with 101"),
        ("kill -KILL $$", "it exited with -9"),
    ],
)
def test_a_crash_is_told_from_a_refusal(tmp_path: Path, script: str, crash: str | None) -> None:
    assert execute(["/bin/sh", "-c", script], tmp_path).crash == crash


@pytest.mark.parametrize(
    ("script", "is_fault"),
    [("true", False), ("echo 'a.pdf is damaged'; exit 2", False), ("echo 'it is damaged'; exit 2", True)],
)
def test_a_refusal_must_name_the_file(tmp_path: Path, script: str, is_fault: bool) -> None:
    assert bool(execute(["/bin/sh", "-c", script], tmp_path).fault("a.pdf")) == is_fault


def test_a_hang_is_a_crash(tmp_path: Path) -> None:
    assert execute(["/bin/sleep", "60"], tmp_path, 0.1).crash == "it hung"


def test_inputs_vary_and_can_be_made_again() -> None:
    sample = SAMPLES / "sources/tools.json"

    def inputs() -> list[bytes]:
        return [mutate(generator("any", number), sample.read_bytes(), sample.name) for number in range(100)]

    assert inputs() == inputs()
    assert len(set(inputs())) > 80
