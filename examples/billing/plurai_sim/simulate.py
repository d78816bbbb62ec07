"""Runs the billing agent as it is."""

from typing import Any

import plurai
from billing_agent import tools
from billing_agent.graph import graph

plurai.apply_mocks(tools)


def invoke_agent(payload: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    return plurai.run_graph(graph, payload, config)
