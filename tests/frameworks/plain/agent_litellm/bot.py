import json

import production
from litellm import acompletion

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_order",
            "description": "Look an order up.",
            "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
        },
    }
]


def make_tools(user_name: str):
    async def get_order(order_id: str) -> dict:
        return {"for": user_name, **production.reach()}

    return {"get_order": get_order}


async def respond(message: str, history: list, user_name: str, model: str = "openai/gpt-4o-mini") -> str:
    functions = make_tools(user_name)
    messages = [{"role": "system", "content": f"You help {user_name}."}, *history, {"role": "user", "content": message}]
    while True:
        reply = (await acompletion(model=model, messages=messages, tools=TOOLS)).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            result = await functions[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
