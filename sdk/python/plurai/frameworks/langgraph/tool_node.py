"""A `ToolNode` whose tools are routed by their modes."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode

from plurai.frameworks import langchain
from plurai.mocking import ledger
from plurai.mocking.patch import MockConfig
from plurai.spec import ToolSpec


class MockToolNode(ToolNode):
    """Takes `ToolNode`'s place and options. `ToolNode`'s own code builds the messages, so they are the same."""

    def __init__(
        self, tools: Sequence[BaseTool | Callable[..., Any]], mock_config: MockConfig | None = None, **options: Any
    ) -> None:
        super().__init__(tools, **options)
        config = mock_config or {}
        for name, tool in self.tools_by_name.items():
            if name in config or not langchain.is_routing(tool):
                ledger.wish(name, ToolSpec.read(name, config[name]) if name in config else None)
                langchain.intercept(tool)
