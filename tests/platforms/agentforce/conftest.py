"""The sample SFDX projects, each with a stand-in org."""

from collections.abc import Iterator

import pytest

from agentforce.files import entity
from agentforce.project import Project, sample


@pytest.fixture
def unscanned(tmp_path, embedded) -> Iterator[Project]:
    with sample("outfitters", "EinsteinServiceAgent", tmp_path, embedded) as project:
        yield project


@pytest.fixture
def shop(unscanned) -> Project:
    """Scanned and given records. Its org still has the real actions."""
    unscanned.cli("scan")
    with unscanned.configure() as config:
        config["anonymize"] = False
        config["world_state"] = {"entity_types": {"order": entity({"id": "o_1", "status": "placed", "total": 42.5})}}
        config["tools"]["Get_Order"]["behavior"] = {"get": "order"}
        config["tools"]["Cancel_Order"]["behavior"] = {
            "update": "order",
            "where": {"status": "placed"},
            "set": {"status": "cancelled"},
        }
    return unscanned


@pytest.fixture
def mocked(shop) -> Project:
    shop.redirect()
    return shop


@pytest.fixture
def library(tmp_path, embedded) -> Iterator[Project]:
    with sample("library", "AgentforceEmployeeAgent", tmp_path, embedded) as project:
        project.cli("scan")
        yield project
