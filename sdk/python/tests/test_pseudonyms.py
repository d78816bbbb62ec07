import ipaddress
import json
import re

from support import KEY, scrub

from plurai.anonymize.pseudonyms import Pseudonyms

USER = {
    "id": "ngozi_quillon_9620",
    "first_name": "Ngozi",
    "last_name": "Quillon",
    "email": "ngozi.quillon7@example.com",
    "phone": "+1 (415) 555-0132",
    "card_number": "5555-5555-5555-4444",
    "last_four": "4444",
    "ssn": "536-22-8147",
    "iban": "GB82 WEST 1234 5698 7654 32",
    "ip": "203.0.113.42",
}
FILES = {"records/users.json": json.dumps([USER]), "scenarios.yaml": "- goal: You are NGOZI Quillon, on 4155550132.\n"}


def test_keep_their_format_and_agree() -> None:
    scrubbed = scrub(FILES)
    [user] = json.loads(scrubbed["records/users.json"])
    assert [field for field in USER if user[field] == USER[field]] == ["last_four"]
    first, last = user["first_name"], user["last_name"]
    assert re.fullmatch("[A-Z][a-z]+ [A-Z][a-z]+", f"{first} {last}")
    assert user["id"] == f"{first}_{last}_9620".lower()
    assert re.fullmatch(rf"{first}\.{last}\d@example\.com".lower(), user["email"])
    for field in ("phone", "card_number", "ssn", "iban", "ip"):
        assert re.sub(r"\d", "0", user[field]) == re.sub(r"\d", "0", USER[field])
    phone = re.sub(r"\D", "", user["phone"])[1:]
    assert scrubbed["scenarios.yaml"] == f"- goal: You are {first.upper()} {last}, on {phone}.\n"

    card = [int(digit) for digit in user["card_number"].replace("-", "")]
    assert (sum(card[1::2]) + sum(2 * digit - 9 * (digit > 4) for digit in card[::2])) % 10 == 0
    assert user["card_number"].endswith(user["last_four"])
    iban = user["iban"].replace(" ", "")
    assert int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1
    assert ipaddress.ip_address(user["ip"]).version == 4


def test_depend_on_the_key_and_not_on_the_other_files() -> None:
    path = "records/users.json"
    assert scrub({path: FILES[path]})[path] == scrub(FILES)[path]
    [ours], [theirs] = (json.loads(scrub(FILES, key=key)[path]) for key in (KEY, b"x" * 32))
    assert [field for field in USER if ours[field] == theirs[field]] == ["last_four"]


def test_do_not_collide() -> None:
    pseudonyms = Pseudonyms(KEY)
    numbers = [f"{number:04}" for number in range(10_000)]
    assert sorted(map(pseudonyms.digits, numbers)) == numbers
    assert len({pseudonyms.word(f"word{number}") for number in numbers}) == len(numbers)


def test_known_texts_are_not_scrubbed_again() -> None:
    once = scrub(FILES)
    assert scrub(once) != once
    assert scrub(once, known=once.values()) == once

    added = {"records/new.json": '[{"first_name": "Will", "last_name": "Quillon", "phone": "212-555-0187"}]'}
    again = scrub(once | added, known=[*once.values(), "Will you wait?"])
    assert again == once | scrub(added)
