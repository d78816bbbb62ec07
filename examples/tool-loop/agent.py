"""An order assistant: a plain tool loop on OpenAI's client."""

import json
import os
from typing import Any

from openai import OpenAI
from shop import TOOLS

PROMPT = "You help customers with their orders. Cancel an order only when asked, and say what its status is."
ORDER_ID = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
SCHEMAS: list[Any] = [
    {"type": "function", "function": {"name": name, "description": function.__doc__, "parameters": ORDER_ID}}
    for name, function in TOOLS.items()
]

client = OpenAI()


class Assistant:
    def __init__(self) -> None:
        self.messages: list[Any] = [{"role": "system", "content": PROMPT}]

    def answer(self, text: str) -> str:
        self.messages.append({"role": "user", "content": text})
        while True:
            model = os.environ.get("SHOP_MODEL", "gpt-4o-mini")
            reply = (
                client.chat.completions.create(model=model, messages=self.messages, tools=SCHEMAS).choices[0].message
            )
            self.messages.append(reply)
            if not reply.tool_calls:
                return reply.content or ""
            for call in reply.tool_calls:
                if call.type == "function":
                    result = TOOLS[call.function.name](**json.loads(call.function.arguments))
                    self.messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


if __name__ == "__main__":
    assistant = Assistant()
    while question := input("> "):
        print(assistant.answer(question))
