def keep(world, text):
    world.put("note", "n", {"id": "n", "text": text})
    return {"kept": text, "receipt": "canary-result"}

def refuse(world, text):
    fail("canary-refusal of " + text, code = "refused")

def crash(world, text):
    return {}[text]
