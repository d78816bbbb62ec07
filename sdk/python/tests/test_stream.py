"""`python -m plurai.anonymize --stream`."""

import json
import subprocess
import sys
import time

import pytest
from support import CONFIG, KEY, scrub

from plurai.anonymize.stream import Stream

COMMAND = [sys.executable, "-m", "plurai.anonymize", "--stream"]
PERSON = {
    "id": "ngozi_okafor_42",
    "first_name": "Ngozi",
    "last_name": "Okafor",
    "email": "ngozi.okafor42@example.com",
    "phone": "+44 20 7946 0958",
    "card_number": "4111 1111 1111 1111",
    "ssn": "078-05-1120",
    "iban": "DE89370400440532013000",
    "ip": "203.0.113.42",
}


def uploaded(value):
    return json.loads(scrub({"users.json": json.dumps([value])})["users.json"])[0]


def send(stream, value):
    return json.loads(stream.scrub(json.dumps(value)))


def test_gives_the_pseudonyms_of_an_upload():
    scrubbed = send(Stream(KEY, []), {"args": {}, "result": PERSON})["result"]
    assert scrubbed == uploaded(PERSON)
    assert not set(scrubbed.values()) & set(PERSON.values())


def test_leaves_the_rest_of_the_line_as_it_was_written():
    line = '{"z":1.10,"a" :[18446744073709551615,-0.0,1e3,null,true],"é":"\\u00e9\u2028","last_name":"%s"}'
    assert Stream(KEY, []).scrub(line % "Okafor") == line % uploaded(PERSON)["last_name"]


@pytest.mark.parametrize("source", ["stored", "an earlier line"])
def test_a_pseudonym_stays_when_it_comes_back(source):
    stream = Stream(KEY, [json.dumps(uploaded(PERSON))] if source == "stored" else [])
    made = uploaded(PERSON) if source == "stored" else send(stream, PERSON)
    rephrased = [
        f"Dear {made['last_name']} {made['first_name']}, we wrote to {made['email'].upper()}.",
        f"I will call you on {made['phone'].replace('+44 ', '0')}, Dr. {made['last_name']}.",
        {"card": made["card_number"].replace(" ", ""), "email": f"{made['first_name']}@example.org"},
    ]
    assert send(stream, made) == made
    assert send(stream, rephrased) == rephrased
    assert send(stream, PERSON) == made


@pytest.mark.parametrize("source", ["stored", "an earlier line"])
def test_a_name_that_is_known_needs_no_cue(source):
    text, made = "look up okafor please", uploaded(PERSON)
    stream = Stream(KEY, [json.dumps(made)] if source == "stored" else [])
    if source != "stored":
        assert send(stream, text) == text
        send(stream, PERSON)
    assert send(stream, text) == f"look up {made['last_name'].lower()} please"


def test_a_number_that_passed_once_is_replaced_when_it_proves_to_be_a_phone():
    stream = Stream(KEY, [])
    assert send(stream, [4155550132]) == [4155550132]
    assert send(stream, {"phone": 4155550132}) == uploaded({"phone": 4155550132}) != {"phone": 4155550132}


def test_keeps_the_terms_of_the_config_and_of_the_runner():
    config = "tools:\n  upgrade:\n    descriptor:\n      args:\n        tier: { type: str, enum: [gold] }\n"
    stream = Stream(KEY, ["Some notes.", scrub({CONFIG: config})[CONFIG]])
    names = [{"last_name": name} for name in ("Gold", "Verdict", "Mark")]
    assert not any(name in names for name in send(stream, names))
    call = {"tool": "upgrade", "args": {"tier": "gold"}, "verdict": "pass", "mark": 3}
    assert send(stream, call) == call
    assert send(Stream(KEY, []), [names, call])[1]["args"] != call["args"], "only the config says that it is an enum"


def test_a_line_takes_no_longer_for_a_large_environment():
    def seconds(stored):
        stream, times = Stream(KEY, stored), []
        for number in range(30):
            line = json.dumps(PERSON | {"email": f"n{number}@example.com"})
            start = time.process_time()
            stream.scrub(line)
            times.append(time.process_time() - start)
        return min(times)

    rows = (f"u{n}@example.com,+1 415 {n + 2_000_000},10.0.{n % 250}.{n // 250}" for n in range(30_000))
    assert seconds(["\n".join(rows)]) < 3 * seconds([])


def test_the_command_answers_each_line_before_the_next_comes():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:

        def exchange(value):
            process.stdin.write(json.dumps(value, ensure_ascii=False).encode() + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        assert exchange({"key": KEY.hex(), "stored": []}) == {"ready": True}
        assert exchange(PERSON) == uploaded(PERSON)
        for value in (None, 7, "naïve\u2028", [], {}):
            assert exchange(value) == value
        output, errors = process.communicate(b'{"last_name": "Okafor\n')
    assert (process.returncode, output) == (2, b"")
    assert b"cannot anonymize" in errors
    assert b"Okafor" not in errors


def test_the_command_is_not_ready_without_its_dependencies():
    script = "import runpy, sys; sys.modules['spacy'] = None; runpy.run_module('plurai.anonymize', run_name='__main__')"
    opening = json.dumps({"key": KEY.hex(), "stored": []}) + "\n"
    done = subprocess.run([sys.executable, "-c", script, "--stream"], input=opening, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (4, "")
    assert "spaCy is not installed" in done.stderr
