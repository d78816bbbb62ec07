from google.adk import Agent, Workflow
from google.adk.events import RequestInput

from . import backend


def get_order(order_id: str) -> dict:
    """Fetch an order."""
    return backend.request(f"/orders/{order_id}")


def ask_for_order():
    yield RequestInput(message="Which order?")


def word_request(node_input: str) -> str:
    return f"Check {node_input}"


clerk = Agent(name="clerk", model="gemini-2.5-flash", instruction="You look up orders.", tools=[get_order])

root_agent = Workflow(name="intake", edges=[("START", ask_for_order, word_request, clerk)])
