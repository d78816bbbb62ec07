"""An agent whose user names a tool and its text."""

import plurai


def shout(text):
    return text.upper()


TOOLS = {name: plurai.tool(name) for name in ("keep", "refuse", "crash")}
TOOLS["shout"] = plurai.mock_wrap(shout, mode="real")


def answer(message):
    name, text = message.split()
    if name == "explode":
        raise RuntimeError(text)
    TOOLS[name](text=text)
    return {"output": "canary-reply", "usage": [{"model": "agent-model", "input_tokens": 100, "output_tokens": 7}]}
