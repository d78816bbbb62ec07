"""What the agent can do."""

import json
from typing import Annotated, Any, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command

from billing_agent import api


@tool
def get_user_profile(user_id: str) -> Any:
    """Fetch a customer's account."""
    return api.request("GET", f"/users/{user_id}")


@tool
def list_invoices(user_id: str, status: Literal["open", "paid", "refunded"] | None = None) -> str:
    """List a customer's invoices."""
    invoices = api.request("GET", f"/users/{user_id}/invoices")
    return json.dumps([invoice for invoice in invoices if status in (None, invoice["status"])])


@tool
def create_ticket(user_id: str, subject: str) -> Any:
    """Open a support ticket."""
    return api.request("POST", "/tickets", {"user_id": user_id, "subject": subject})


@tool
def switch_plan(
    user_id: str, to: Literal["free", "pro", "enterprise"], call_id: Annotated[str, InjectedToolCallId]
) -> Command[Any]:
    """Move a customer to another plan."""
    user = api.request("PATCH", f"/users/{user_id}", {"plan": to})
    return Command(update={"plan": user["plan"], "messages": [ToolMessage(json.dumps(user), tool_call_id=call_id)]})


@tool
def refund_invoice(invoice_id: str, note: str | None = None) -> Any:
    """Refund a paid invoice to the customer's balance."""
    return api.request("POST", f"/invoices/{invoice_id}/refund", {"note": note})


TOOLS = [get_user_profile, list_invoices, create_ticket, switch_plan, refund_invoice]
