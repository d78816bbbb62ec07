"""The published JSON Schema of the config, under a validator that is not ours."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema.validators import validator_for

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs/plurai.config.schema.json").read_text())
Validator = validator_for(SCHEMA, default=None)


class Loader(yaml.SafeLoader):
    """Leaves dates as text, as YAML 1.2 does."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


@pytest.fixture
def billing():
    return yaml.load((ROOT / "examples/billing/plurai_sim/plurai.config.yaml").read_text(), Loader)


def test_is_a_valid_schema_of_a_known_draft():
    assert Validator is not None
    Validator.check_schema(SCHEMA)


def test_accepts_the_billing_example(billing):
    assert [error.message for error in Validator(SCHEMA).iter_errors(billing)] == []


def test_rejects_an_unknown_mode(billing):
    billing["tools"]["refund_invoice"]["mode"] = "mocked"
    paths = [error.json_path for error in Validator(SCHEMA).iter_errors(billing)]
    assert paths == ["$.tools.refund_invoice.mode"]
