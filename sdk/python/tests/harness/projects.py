"""Small agent projects, written out for a test."""

from textwrap import dedent

TRACE = "real-code-ran"

#: A real tool's body calls `production()`, which leaves a trace.
PRODUCTION = f"""
def production():
    open("{TRACE}", "w").close()
    raise RuntimeError("real code ran")
"""

#: Ends a harness whose turns are Python expressions.
EVALUATE = """
def invoke_agent(payload, config):
    value = eval(compile(payload["message"], __file__, "eval"), globals(), {"config": config})
    return later(value) if hasattr(value, "__await__") else {"output": value}

async def later(awaitable):
    return {"output": await awaitable}
"""


def write(root, simulate, **modules):
    """`package__module` is `package/module.py`."""
    files = {"plurai_sim__simulate": dedent(simulate), "production": PRODUCTION, **modules}
    for name, source in files.items():
        path = root / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(dedent(source).encode())
    return root


def evaluating(set_up=""):
    return "import plurai\n" + dedent(set_up) + EVALUATE
