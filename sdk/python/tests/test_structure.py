"""The mock still works: syntax, layout and the names that it depends on are kept."""

import ast
import csv
import io
import json
import re

import pytest
import yaml
from support import CONFIG, KEY, scrub

from plurai.anonymize.pseudonyms import Pseudonyms

name = Pseudonyms(KEY).word

BILLING = """\
# Owned by <Bill> <Price>. Will you mark the bill as paid?
tools:
  mark_bill:
    mode: mock
    descriptor:
      description: Use mark_bill and we will mark a bill, such as <Mark> <Price>'s
      args:
        bill: { type: str }
        first_name: { type: str, examples: [<Ondrej>] }
        kind: { type: str, enum: [Bill, will] }
    behavior: { update: bill, map: { bill: id } }
    state_updates: { bill: price, payer: { value: <Ondrej> }, seen: { value: { last_name: <Brown> } } }
world_state:
  entity_types:
    bill:
      fields: { id: str, price: float, kind: { enum: [Bill, will] } }
      records: records/bill_price.csv
    user:
      fields: { first_name: str }
      records:
        <bill>_<price>_1: { first_name: <Bill>, last_name: <Price>, mark: 1, color: brown }
        u_2: { first_name: <Mark>, last_name: <Brown> }
        u_3: { first_name: <Will>, last_name: "<Mock>" }
"""
HANDLERS = '''\
def mark_bill(world, bill, mark = "will"):
    """Only <Mark> <Brown> may."""
    price = world.get("bill", bill)["price"]  # not <Mark>'s
    if world.get("user", "<bill>_<price>_1")["last_name"] == '<Price>':
        return {"mark": "{price} for bill_7".format(price = price), "kind": "Bill"}
'''
BILLS = "id,Price,kind,user_id\nbill_7,5,BILL,<bill>_<price>_1\n"


def check(templates: dict[str, str]) -> dict[str, str]:
    """Exactly the words in angle brackets must change."""

    def fill(template: str, scrubbed: bool) -> str:
        parts = template.replace("|>", "|\0").replace(">", "<").replace("|\0", ">").split("<")
        return "".join(name(part) if scrubbed and index % 2 else part for index, part in enumerate(parts))

    result = scrub({path: fill(template, False) for path, template in templates.items()})
    for path, template in templates.items():
        assert result[path] == fill(template, True)
    return result


def test_people_called_bill_mark_and_will() -> None:
    scrubbed = check({CONFIG: BILLING, "mocks.star": HANDLERS, "records/bill_price.csv": BILLS})
    assert list(yaml.safe_load(scrubbed[CONFIG])["tools"]) == ["mark_bill"]
    assert ast.parse(scrubbed["mocks.star"]).body


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_yaml_keeps_its_layout(line_end: str) -> None:
    template = """\
\ufeff# é 😀 <Quillon>
- &<quillon>
  first_name: !!str   '<Ngozi>'   # "<Ngozi>"
  last_name: &last <Quillon>
  middle_name: null
  note: |>- # <QUILLON>
    sent to <ngozi>
    <quillon> # é
  empty:
  quoted: "a\\t<Ngozi>"
- *<quillon>
- { last_name: *last, again: <Ngozi> }
"""
    scrubbed = check({"users.yaml": template.replace("\n", line_end)})
    assert yaml.safe_load(scrubbed["users.yaml"])[1]["last_name"] == name("Quillon")


@pytest.mark.parametrize("separator", ",;\t|")
def test_csv_with_any_separator(separator: str) -> None:
    rows = [["Our customers"], [], ["ID", "First Name", "Note"], ["007", " <ngozi> ", '"a, ""b"";\n<Ngozi>"']]
    text = check({"records/a.csv": "\r\n".join(separator.join(row) for row in rows).replace("|<", "| <")})
    assert [len(row) for row in csv.reader(io.StringIO(text["records/a.csv"]), delimiter=separator)] == [1, 0, 3, 3]


def test_a_list_of_state_keys_is_kept() -> None:
    check({CONFIG: re.sub("state_updates: .*", "state_updates: [bill, mark]", BILLING)})


def test_python_code_is_kept() -> None:
    source = 'ngozi = dict(first_name="<Ngozi>")\nprint(f"<Ngozi> {ngozi[\'<ngozi>\']}", r"\\b<Ngozi>\\b")\n'
    check({"simulate.py": source})


def test_javascript_code_is_kept() -> None:
    source = "const Ngozi = { first_name: '<Ngozi>' }; // It's <Ngozi>\nsay(`<Ngozi> ${Ngozi.of('<Ngozi>')}`);\n"
    check({"simulate.mjs": source})


def test_json_escapes_stay_valid() -> None:
    text = json.dumps([{"first_name": "Émile", "note": '😀 "Émile"\\nÉmile\n', "path": "C:\\Émile"}], indent=1)
    [user] = json.loads(scrub({"records/a.json": text})["records/a.json"])
    made = name("Émile")
    assert user == {"first_name": made, "note": f'😀 "{made}"\\n{made}\n', "path": f"C:\\{made}"}


def test_a_broken_document_is_still_scrubbed() -> None:
    check(
        {"traces/a.yaml": "a: [Mr. <Okafor>\n\tb", "traces/b.json": '{"a": "Mr. <Okafor>", ]]] <okafor> "cut <Okafor>'}
    )


@pytest.mark.parametrize("file", ["scenarios.yaml", "scenarios.yml"])
def test_a_scenarios_context_keys_are_kept(file: str) -> None:
    text = "- {id: a, context: {first_name: Ondrej, ondrej_limit: 5}}"
    assert yaml.safe_load(scrub({file: text})[file])[0]["context"] == {"first_name": name("Ondrej"), "ondrej_limit": 5}
