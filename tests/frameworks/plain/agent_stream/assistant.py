import json

import production
from anthropic import Anthropic

TOOLS = [
    {
        "name": "get_order",
        "description": "Look an order up.",
        "input_schema": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    }
]


class Assistant:
    def __init__(self, user_name: str):
        self.client = Anthropic()
        self.system = f"You help {user_name}."
        self.messages = []

    def get_order(self, order_id: str) -> dict:
        return production.reach()

    def answer(self, text: str):
        self.messages.append({"role": "user", "content": text})
        while True:
            with self.client.messages.stream(
                model="claude-sonnet-4-5", max_tokens=500, system=self.system, messages=self.messages, tools=TOOLS
            ) as stream:
                yield from stream.text_stream
                reply = stream.get_final_message()
            self.messages.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason != "tool_use":
                return
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": block.id,
                    "content": json.dumps(getattr(self, block.name)(**block.input)),
                }
                for block in reply.content
                if block.type == "tool_use"
            ]
            self.messages.append({"role": "user", "content": results})
