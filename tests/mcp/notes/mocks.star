def echo(world, value):
    return value

def write_then_fail(world):
    world.put("note", "lost", {"id": "lost", "text": "never kept"})
    fail("the notebook is full", code = "full")

def write_then_crash(world):
    world.put("note", "lost", {"id": "lost", "text": "never kept"})
    return {}["missing"]
