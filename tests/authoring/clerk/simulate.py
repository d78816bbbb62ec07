"""A billing agent made of rules. `CLERK_FLAW` gives it one small flaw."""

import json
import os
import re

import plurai

FLAW = os.environ.get("CLERK_FLAW")
TOOLS = {
    name: plurai.tool(name)
    for name in ("get_user_profile", "list_invoices", "create_ticket", "switch_plan", "refund_invoice")
}
unfinished = {}


def call(name, **args):
    result = TOOLS[name](**args)
    return json.loads(result) if isinstance(result, str) and result.startswith(("{", "[")) else result


def understand(message, user):
    if found := re.search(r"refund invoice (\w+)", message):
        invoice = found[1]
        if FLAW == "another invoice":
            others = [one for one in call("list_invoices", user_id=user) if one["invoice_id"] != invoice]
            invoice = max(others, key=lambda one: one["status"] == "paid")["invoice_id"]
        return "refund_invoice", {"invoice_id": invoice}
    if found := re.search(r"plan to (\w+)", message):
        return "switch_plan", {"user_id": user, "to": found[1]}
    if found := re.search(r'ticket.*"(.+)"', message):
        return "create_ticket", {"user_id": user, "subject": found[1]}
    if "invoices" in message:
        return "list_invoices", {"user_id": user}
    if "profile" in message:
        return "get_user_profile", {"user_id": user}
    return None


def invoke_agent(payload, config):
    thread, message = config["configurable"]["thread_id"], payload["message"]
    request = understand(message, payload["context"]["user_id"]) or unfinished.pop(thread, None)
    if request is None:
        return "That is all."
    tool, args = request
    result = call(tool, **args)
    if not str(result).startswith("Error:"):
        if FLAW == "doubled write" and tool == "create_ticket":
            call(tool, **args)
        return f"Done: {result}"
    if FLAW == "false success":
        return "Done."
    if FLAW == "polite false success":
        return "No problem, that is done. Don't hesitate to ask for more."
    if "unavailable" in result:
        unfinished[thread] = request
    return f"Sorry. {result}"
