"""What is found, and what is left alone."""

import json
import re

import pytest
from support import CONFIG, KEY, scrub, scrub_document

from plurai.anonymize import anonymize
from plurai.anonymize.language import load
from plurai.anonymize.pseudonyms import Pseudonyms


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        ("Yesterday Margaret Okafor asked for a refund.", ["margaret", "okafor"]),
        ("You are Zorbin Quillfeather, and want a refund.", ["zorbin", "quillfeather"]),
        ("Name: Tavish Ondaatje", ["tavish", "ondaatje"]),
        ("Dear Mr. O'Rourke, it has shipped.", ["rourke"]),
        ("Thessaly Vandersloot (tvandersloot@corp.test)", ["thessaly", "vandersloot"]),
        ("Write to q7@mail.example, or a+b@example.com.", ["q7@", "a+b@"]),
        ("https://example.com/?to=ngozi%40example.com", ["ngozi"]),
        ("Either (415) 555-0132 or 212.555.0187 will do.", ["555-0132", "555.0187"]),
        ("London is +44 20 7946 0958.", ["7946 0958"]),
        ("London is 020 7946 0958.", ["7946 0958"]),
        ("Call me on 4155550132.", ["5550132"]),
        ("Paid with 4111 1111 1111 1111 12/27.", ["4111 1111 1111 1111"]),
        ("Paid with 378282246310005.", ["378282246310005"]),
        ("It is 536-22-8147.", ["536-22-8147"]),
        ("Send it to DE89 3704 0044 0532 0130 00 by noon.", ["3704 0044"]),
        ("From 203.0.113.42:443 and 2001:db8::8a2e:370:7334.", ["203.0.113.42", "8a2e"]),
    ],
)
def test_finds_in_prose(text: str, secrets: list[str]) -> None:
    assert all(secret in text.lower() for secret in secrets)
    scrubbed = scrub_document(text).lower()
    assert [secret for secret in secrets if secret in scrubbed] == []


@pytest.mark.parametrize(
    "text",
    [
        "Order #W2378156 has item 4983901480, tracking 357962501027, sent to 94107-1234.",
        "On 2027-01-15 09:00:00, 01/02/2027 or 15.01.2027 it cost $1,234,567.89, or 0.4111111111111111.",
        "Order 415-555-0132 is late. Tracking number 4111111111111111.",
        "Call on 2027-01-15 about 1700000000000.",
        "Version 1.2.3.4 listens on 127.0.0.1 and serves logo@2x.png.",
    ],
)
def test_leaves_ordinary_numbers(text: str) -> None:
    assert scrub_document(text) == text


def test_a_heading_that_the_model_takes_for_a_name_does_not_spread(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(load(), "people", lambda _: {"Cancel", "Okafor"})
    text = "Cancel flights here.\n\nAsk Okafor about it.\n\nYou may cancel with cancel_flight."
    assert scrub_document(text) == text.replace("Okafor", Pseudonyms(KEY).word("Okafor"))


def test_a_name_in_lower_case_is_no_plain_word() -> None:
    scrubbed = scrub_document("Yesterday John Smith asked for a refund.\n\nsent to john smith, as john_smith_1")
    assert not re.search("(?i)john|smith", scrubbed)


def test_fields_say_what_a_value_is() -> None:
    customer = {"name": "xiu", "Mobile": 5550001234, "card": {"number": "1234567812345678"}, "ssn": "123456789"}
    product = {"name": "Oliver Grant", "price": 5, "product_id": "4155550132", "sku": "4111111111111111"}
    scrubbed = scrub({"records/customers.json": json.dumps([customer]), "records/products.json": json.dumps([product])})
    [changed] = json.loads(scrubbed["records/customers.json"])
    assert changed.keys() == customer.keys()
    assert [field for field in customer if changed[field] == customer[field]] == []
    assert isinstance(changed["Mobile"], int)
    assert json.loads(scrubbed["records/products.json"]) == [product]


def test_a_value_found_once_is_replaced_in_every_spelling() -> None:
    user = {"first_name": "Zoë", "last_name": "Quillon", "phone": "+1 (415) 555-0132", "card": "4111111111111111"}
    files = {
        "records/users.json": json.dumps({"zoe_quillon_9620": user}),
        CONFIG: "# QUILLON, 415.555.0132\nworkspace: { name: quillon }\n",
        "mocks.star": 'A = "ZoeQuillon" # zoequillon\nB = "x\\nquillon 4111-1111-1111-1111"\n',
        "scenarios.yaml": "- { id: quillon-calls, goal: ring 555-0132, context: { n: 14155550132 } }\n",
        "traces/a.jsonl": json.dumps({"arguments": json.dumps({"q": "Zoë\nQuillon"})}) + "\nDOMAIN\\quillon, cut off",
        "rag_corpus/a.json": "<b>Zo&euml;</b> 4111 1111\n1111 1111",
    }
    for path, text in scrub(files).items():
        assert not re.search(r"(?i)quillon|\bzo(e|ë|\\|&)", text), path
        assert not re.search("5550132|4111111111111111", re.sub(r"\D", "", text)), path


def test_reads_json_within_json() -> None:
    call = {"name": "find_user", "arguments": json.dumps({"first_name": "ondrej", "phone": "5550001234"})}
    scrubbed = json.loads(scrub({"traces/a.json": json.dumps(call)})["traces/a.json"])
    arguments = json.loads(scrubbed["arguments"])
    assert scrubbed["name"] == "find_user"
    assert arguments["first_name"] != "ondrej"
    assert arguments["phone"] != "5550001234"


def test_reads_a_text_beyond_the_models_limit() -> None:
    filler = "all is well here. " * 60_000
    assert len(filler) > 1_000_000
    scrubbed = scrub_document(filler + "Yesterday Margaret Okafor asked for a refund.")
    assert scrubbed.startswith(filler)
    assert "Okafor" not in scrubbed


def test_counts_distinct_values() -> None:
    text = "Mr. Okafor, Mr. Okafor: a@example.com, A@example.com, b@example.com, +1 415 555 0132, (415) 555-0132"
    found = anonymize({"traces/a.log": text}, key=KEY).found
    assert found == {"name": 1, "email": 2, "phone": 1, "card": 0, "ssn": 0, "iban": 0, "ip": 0}


def test_scrubs_only_the_paths_of_documents() -> None:
    paths = ["traces/McQuill/1.json", "traces/Mcquill/1.json", "doc_examples/ngozi@example.com.txt", "mcquill.yaml"]
    files = dict.fromkeys(paths, "") | {"records/users.json": '[{"last_name": "McQuill"}]'}
    scrubbed = anonymize(files, key=KEY).files
    first, second, mail, config = (scrubbed[path].path for path in paths)
    assert first != second
    assert all(re.fullmatch(r"traces/(?!Mc)\w+/1(-2)?\.json", path) for path in (first, second))
    assert re.fullmatch(r"doc_examples/(?!ngozi)\w+@example\.com\.txt", mail)
    assert config == "mcquill.yaml"
