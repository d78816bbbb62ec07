import agent


def invoke_agent(payload, config):
    return agent.answer(payload["message"])
