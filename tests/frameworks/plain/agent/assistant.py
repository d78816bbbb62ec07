import json

import orders
from openai import OpenAI

client = OpenAI()

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_order",
            "description": "Look an order up.",
            "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
        },
    },
    {
        "type": "function",
        "function": {
            "name": "cancel_order",
            "description": "Cancel an order that has not shipped.",
            "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
        },
    },
    {
        "type": "function",
        "function": {
            "name": "check_stock",
            "description": "Count an item's stock.",
            "parameters": {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]},
        },
    },
    {
        "type": "function",
        "function": {
            "name": "delivery_fee",
            "description": "Work out the delivery fee, in cents.",
            "parameters": {
                "type": "object",
                "properties": {"weight_kg": {"type": "integer"}},
                "required": ["weight_kg"],
            },
        },
    },
]
FUNCTIONS = {
    "get_order": orders.get_order,
    "cancel_order": orders.cancel,
    "check_stock": orders.Warehouse().count,
    "delivery_fee": orders.make_fee_tool(300),
}

messages = [{"role": "system", "content": "You help customers with their orders."}]


def chat(user_input: str) -> str:
    messages.append({"role": "user", "content": user_input})
    while True:
        reply = client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=TOOLS).choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
