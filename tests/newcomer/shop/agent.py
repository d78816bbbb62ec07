"""Calls each tool once, with no model, and says what it was given."""

from shop import tools

find = tools.make_tools()


def respond(session_id: str, history: list, text: str) -> str:
    find(text)
    tools.Warehouse().count("pot")
    tools.cancel_order(text)
    return f"{text} after {len(history)} messages" if session_id else "no session"
