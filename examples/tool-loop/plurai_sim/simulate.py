"""Runs the order assistant as it is."""

from collections import defaultdict
from typing import Any

import plurai
import shop
from agent import Assistant

plurai.apply_mocks(shop)

assistants: defaultdict[str, Assistant] = defaultdict(Assistant)


def invoke_agent(payload: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    assistant = assistants[config["configurable"]["thread_id"]]
    return {"output": assistant.answer(payload["message"]), "tool_trail": plurai.tool_trail()}
