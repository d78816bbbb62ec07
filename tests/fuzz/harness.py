"""Stands where Node would. It answers each request with the bytes of `messages/TYPE.jsonl`."""

import contextlib
import json
import os
import socket
from pathlib import Path

with socket.socket(socket.AF_UNIX) as runner, contextlib.suppress(OSError):
    runner.connect(os.environ["MOCKYARD_HARNESS_SOCKET"])
    for line in runner.makefile("rb"):
        kind = json.loads(line)["type"]
        if kind != "answer":
            runner.sendall(Path(f"messages/{kind}.jsonl").read_bytes())
            # The runner may now be waiting for a reply that was lost to the damage.
            if Path(f"messages/{kind}.damaged").exists():
                runner.settimeout(0.3)
