"""Helpers for the harness of a LangGraph agent. Its tools are LangChain's, and have that adapter."""

from plurai.frameworks.langgraph.driver import run_turn
from plurai.frameworks.langgraph.tool_node import MockToolNode
from plurai.frameworks.langgraph.turns import arun_graph, run_graph

__all__ = ["MockToolNode", "arun_graph", "run_graph", "run_turn"]
