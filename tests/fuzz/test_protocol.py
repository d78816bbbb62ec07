"""What a harness sends to `mockyard run`."""

import json
import shlex
import sys
from pathlib import Path
from random import Random

from .mutation import mutate
from .support import SAMPLES, copy_sample, fuzz, mockyard

RUN = "run adopt"
TRACEPARENT = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
REPLY = {
    "type": "reply",
    "replies": ["pet_1 is adopted, for 120.50"],
    "output": {"ok": True},
    "interrupt": None,
    "render_actions": [{"name": "show_pet", "args": {"id": "pet_1"}}],
    "tool_trail": [{"tool": "adopt_pet", "args": {"pet_id": "pet_1"}, "result": {}}],
    "usage": [{"model": "m", "input_tokens": 10, "output_tokens": 2}] * 2,
}
MESSAGES: dict[str, list[object]] = {
    "load": [{"type": "notice", "kind": "stub_used", "subject": "pg"}, {"type": "ready"}],
    "begin": [{"type": "ready"}],
    "turn": [
        {"type": "call", "id": 1, "tool": "adopt_pet", "args": {"pet_id": "pet_1"}, "traceparent": TRACEPARENT},
        {"type": "observed", "id": 2, "tool": "get_weather", "args": {"city": "Oslo"}, "result": {"degrees": 3}},
        {"type": "observed", "id": 3, "tool": "get_weather", "args": {}, "error": {"code": "c", "message": "m"}},
        {"type": "notice", "kind": "egress_blocked", "subject": "pets.invalid:443"},
        REPLY,
    ],
    "end": [{"type": "ended", "state": {"note": {"n_1": {"id": "n_1", "text": "Shy", "stars": 3}}}}],
}
OTHER_ENDINGS = [
    {**REPLY, "interrupt": {"choices": ["approve", "reject"], "tool_calls": [{"name": "adopt_pet"}]}},
    {"type": "raised", "message": "it broke", "traceback": "at agent.js:1\nat simulate.mjs:2"},
    {"type": "problem", "kind": "attempt_failed", "message": "reset threw"},
    {"type": "problem", "kind": "unknown_tool", "message": "m", "hint": "h", "fix": {"path": "a.mjs", "text": "t"}},
]


def lines(messages: list[object]) -> bytes:
    return "".join(json.dumps(message) + "\n" for message in messages).encode()


def damage(rng: Random, folder: Path) -> str:
    kind = rng.choice([*MESSAGES, "turn", "turn", "turn", "end"])
    messages = MESSAGES[kind] if rng.random() < 0.75 else [rng.choice(OTHER_ENDINGS)]
    (folder / f"messages/{kind}.jsonl").write_bytes(mutate(rng, lines(list(messages)), ".jsonl"))
    (folder / f"messages/{kind}.damaged").touch()
    return RUN + rng.choice(["", " --json", " --report report.md", " --report report.xml"])


def test_a_damaged_message_causes_no_crash(tmp_path: Path) -> None:
    node = tmp_path / "node"
    node.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, str(Path(__file__).with_name('harness.py'))])}\n")
    node.chmod(0o755)
    sample = copy_sample(SAMPLES / "pets", tmp_path / "sample")
    (sample / "plurai_sim/simulate.mjs").touch()
    config = sample / "plurai_sim/plurai.config.yaml"
    config.write_text(config.read_text().replace("world_state:\n", "world_state:\n  owned_types: [note]\n"))
    (sample / "messages").mkdir()
    for kind, messages in MESSAGES.items():
        (sample / f"messages/{kind}.jsonl").write_bytes(lines(messages))
    outcome = mockyard(RUN, sample, MOCKYARD_NODE=str(node))
    assert outcome.code == 0, outcome.output

    fuzz("protocol", sample, tmp_path, damage, MOCKYARD_NODE=str(node))
