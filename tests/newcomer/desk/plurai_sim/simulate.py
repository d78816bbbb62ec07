import desk
import plurai

plurai.apply_mocks(desk)


def invoke_agent(payload, config):
    return plurai.once(desk.Desk).answer(payload["message"])
