"""`python -m plurai.anonymize`."""

import json
import subprocess
import sys

import pytest
from support import KEY, scrub

FILES = {"traces/a.txt": "Mr. Okafor, ngozi@example.com, +44 20 7946 0958, 203.0.113.42, DE89370400440532013000"}
REQUEST = {"key": KEY.hex(), "files": FILES, "known": []}
RUN = "import runpy; runpy.run_module('plurai.anonymize', run_name='__main__')"
# It exits rather than raises, as a library might catch the error and carry on.
FORBID_NETWORK = """
import os
watched = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, args: (event in watched or event == "subprocess.Popen" and "pip" in str(args[1]))
                 and os._exit(99))
"""


def run(request: object, setup: str = "") -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", f"import sys\n{setup}\n{RUN}"]
    return subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, timeout=120, check=False)


def test_answers_as_the_function_does_without_the_network() -> None:
    done = run(REQUEST, FORBID_NETWORK)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "files": {path: {"path": path, "text": text} for path, text in scrub(FILES).items()},
        "found": {"name": 1, "email": 1, "phone": 1, "card": 0, "ssn": 0, "iban": 1, "ip": 1},
    }


@pytest.mark.parametrize(
    ("modules", "cause"),
    [
        (["presidio_analyzer"], "Presidio"),
        (["spacy"], "spaCy is not"),
        ([f"en_core_web_{size}" for size in ("sm", "md", "lg", "trf")], "English model"),
    ],
)
def test_names_what_is_missing(modules: list[str], cause: str) -> None:
    done = run(REQUEST, f"{FORBID_NETWORK}sys.modules.update(dict.fromkeys({modules}))")
    assert (done.returncode, done.stdout) == (4, "")
    [line] = done.stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"key": "abc"}, "`key`"), ({"files": []}, "`files`"), ({"files": {"evals.yaml": "a: ["}}, "evals.yaml")],
)
def test_refuses_a_bad_request(change: dict[str, object], cause: str) -> None:
    done = run(REQUEST | change)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
