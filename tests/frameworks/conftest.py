"""A test under tests/frameworks/NAME/ runs its agents in NAME's environment."""

from pathlib import Path

import pytest
from rig import Model, Project
from rig.venvs import python_for

collect_ignore_glob = ["*/agent*"]


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def project(request, tmp_path, model):
    """Copies one of the agents that are beside the test."""
    folder = Path(request.path).parent
    return lambda agent="agent": Project(folder / agent, tmp_path, python_for(folder.name), model)
