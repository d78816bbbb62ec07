import json

from anthropic import Anthropic

client = Anthropic()
ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOLS = [{"name": "get_order", "description": "Look an order up.", "input_schema": ORDER}]


def find(oid):
    open("real-code-ran", "w").close()
    raise RuntimeError("this would have reached production")


def carry_out(name, given):
    if name == "get_order":
        return find(given["order_id"])
    raise ValueError(name)


def chat(messages):
    while True:
        reply = client.messages.create(model="claude-sonnet-4-5", max_tokens=200, tools=TOOLS, messages=messages)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            return reply.content[0].text
        use = reply.content[-1]
        result = json.dumps(carry_out(use.name, use.input))
        messages.append(
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": use.id, "content": result}]}
        )
