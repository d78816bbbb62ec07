"""What only a Python harness process must do."""

from projects import evaluating


def test_async_turns_share_one_loop(start):
    harness = start("""
        import asyncio
        loops = set()
        async def invoke_agent(payload, config):
            loops.add(asyncio.get_running_loop())
            return str(len(loops))
    """)
    harness.begin()
    assert [harness.turn("hi")["replies"] for _ in range(2)] == [["1"], ["1"]]


def test_no_framework_is_imported_unless_the_agent_does(start):
    harness = start(evaluating("import sys"))
    harness.begin()
    assert harness.evaluate("[name for name in sys.modules if name.startswith(('lang', 'pydantic'))]") == []
