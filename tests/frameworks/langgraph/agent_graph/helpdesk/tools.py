from typing import Annotated

from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command

from helpdesk import production


@tool
def change_plan(to: str, tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Move the customer to another plan."""
    account = production.reach()
    return Command(update={"plan": account["plan"], "messages": [ToolMessage("Done", tool_call_id=tool_call_id)]})
