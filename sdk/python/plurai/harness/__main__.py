"""`python -m plurai.harness`"""

import io
import os
import sys

from plurai.driving import attempt
from plurai.harness.channel import Channel
from plurai.harness.server import serve


def main() -> None:
    # Removed, so that no child process takes itself for the harness.
    path = os.environ.pop("MOCKYARD_HARNESS_SOCKET", None)
    if path is None:
        print("plurai.harness is started by `mockyard run`, which sets MOCKYARD_HARNESS_SOCKET.", file=sys.stderr)
        sys.exit(2)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The process ends without flushing, and no print should fail for its characters.
            stream.reconfigure(line_buffering=True, errors="backslashreplace")
    attempt.scratch = os.path.dirname(path)
    serve(Channel(path))


if __name__ == "__main__":
    main()
