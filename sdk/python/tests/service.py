"""A small project for the real service, whose binary MOCKYARD_BIN names."""

from plurai._sim_folder import CONFIG, FOLDER

FILES = {
    CONFIG: """
tools:
  add: { mode: mock, descriptor: { description: Add to the counter, args: { amount: { type: int } } } }
  echo: { mode: mock, descriptor: { args: { name: { type: any } } } }
  broken: { mode: mock, descriptor: { args: {} } }
  get_counter: { mode: observe, descriptor: { args: { id: { type: str } } } }
world_state:
  now: 2027-01-15T09:00:00Z
  entity_types:
    counter:
      fields: { id: { type: string, required: true }, value: { type: int, required: true } }
      records: [{ id: c, value: 0 }]
""",
    "mocks.star": """
def add(world, amount):
    if amount < 0:
        fail("it only goes up", code = "negative")
    value = world.get("counter", "c")["value"] + amount
    world.put("counter", "c", {"id": "c", "value": value})
    return value

def echo(world, name):
    return name

def broken(world):
    return {}["missing"]
""",
    "scenarios.yaml": "- { id: ten, goal: Count., context: { user: u_1 }, state: { counter: { c: { value: 10 } } } }\n",
}


def write_project(root):
    folder = root / FOLDER
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder
