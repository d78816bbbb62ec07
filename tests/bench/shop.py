"""A small shop, whose scenarios each cancel one order: the project that `runs` and `pages` use."""

import json
import random
from pathlib import Path

from .settings import Settings

CONFIG = """
project: shop
anonymize: false
tools:
  get_order: { descriptor: { args: { order_id: str } } }
  cancel_order: { descriptor: { args: { order_id: str } } }
  update_order: { descriptor: { args: { order_id: str, note: str } } }
world_state:
  entity_types:
    order:
      fields:
        order_id: { type: string, required: true }
        status: { type: string, enum: [placed, cancelled], required: true }
        note: { type: string, required: true }
      records: records/orders.json
"""

HARNESS = """
import plurai

TOOLS = {name: plurai.tool(name) for name in ["get_order", "cancel_order", "update_order"]}


def invoke_agent(payload, config):
    tool, order_id = payload["message"].split()
    return f"That order is {TOOLS[tool](order_id=order_id)['status']}."
"""

NODE_HARNESS = """
import { tool } from "mockyard";

const TOOLS = Object.fromEntries(["get_order", "cancel_order", "update_order"].map((name) => [name, tool(name)]));

export async function invokeAgent(payload) {
  const [name, order_id] = payload.message.split(" ");
  return `That order is ${(await TOOLS[name]({ order_id })).status}.`;
}
"""

# The tool that each of a scenario's turns asks for.
TURNS = ["get_order", "cancel_order", "get_order"]


def write(settings: Settings, orders: int, cancelled: list[str] | None = None) -> Path:
    """A new `plurai_sim` folder, with a scenario for each order, or for each of `cancelled`."""
    folder, ids = settings.new_folder() / "plurai_sim", [order_id(number) for number in range(orders)]
    (folder / "records").mkdir(parents=True)
    (folder / "plurai.config.yaml").write_text(CONFIG)
    (folder / "simulate.py").write_text(HARNESS)
    records = {id: {"order_id": id, "status": "placed", "note": ""} for id in ids}
    (folder / "records/orders.json").write_text(json.dumps(records))
    (folder / "scenarios.jsonl").write_text("".join(json.dumps(scenario(id)) + "\n" for id in cancelled or ids))
    return folder


def draw(settings: Settings, orders: int, count: int) -> list[str]:
    return [order_id(number) for number in random.Random(settings.seed).sample(range(orders), count)]


def order_id(number: int) -> str:
    return f"o_{number}"


def scenario(order: str) -> dict[str, object]:
    return {
        "id": f"cancel-{order}",
        "turns": [f"{tool} {order}" for tool in TURNS],
        "expect": {"actions": [{"tool": "cancel_order", "args": {"order_id": order}}]},
    }


def conversation(order: str, cancels: bool) -> dict[str, object]:
    """A recording for `replay`, in which the agent either cancels the order or only looks at it."""
    return {"scenario": f"cancel-{order}", "finished": True, "messages": messages(order, cancels)}


def messages(order: str, cancels: bool) -> list[dict[str, object]]:
    tool, status = ("cancel_order", "cancelled") if cancels else ("get_order", "placed")
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps({"order_id": order})}}
    return [
        {"role": "user", "content": f"Please cancel {order}."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps({"order_id": order, "status": status, "note": ""})},
        {"role": "assistant", "content": f"That order is {status}."},
    ]
