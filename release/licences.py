"""Reads `cargo metadata`, and prints each licence text once, under the crates that ship it."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def main() -> None:
    crates_by_text = defaultdict(list)
    for crate in json.load(sys.stdin)["packages"]:
        if crate["source"] is None:
            continue
        files = sorted(path for path in Path(crate["manifest_path"]).parent.iterdir() if NOTICE.match(path.name))
        texts = [path.read_bytes().strip() for path in files if path.is_file()]
        for text in texts or [b"These crates name their licence, and ship no text of it."]:
            crates_by_text[text].append(f"{crate['name']} {crate['version']} ({crate['license']})")
    for text, crates in crates_by_text.items():
        heading = "\n".join(["=" * 80, *crates, "=" * 80])
        sys.stdout.buffer.write(b"%s\n\n%s\n\n" % (heading.encode(), text))


if __name__ == "__main__":
    main()
