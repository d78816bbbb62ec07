import json

import production
from openai import OpenAI

tools = [
    {
        "type": "function",
        "name": "get_order",
        "description": "Look an order up.",
        "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    }
]


def get_order(order_id):
    return production.reach()


def main():
    client = OpenAI()
    conversation = []
    print("Welcome to the shop. Type quit to leave.")
    while (line := input("You: ")) != "quit":
        conversation.append({"role": "user", "content": line})
        while True:
            response = client.responses.create(model="gpt-4o-mini", input=conversation, tools=tools)
            conversation += response.output
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                break
            for call in calls:
                if call.name == "get_order":
                    result = get_order(**json.loads(call.arguments))
                    conversation.append(
                        {"type": "function_call_output", "call_id": call.call_id, "output": json.dumps(result)}
                    )
        print(response.output_text)


if __name__ == "__main__":
    main()
