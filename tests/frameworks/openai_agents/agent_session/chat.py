import backend
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    Runner,
    SQLiteSession,
    function_tool,
    input_guardrail,
)

sessions: dict[str, SQLiteSession] = {}


@input_guardrail(run_in_parallel=False)
async def no_passwords(ctx, agent, items) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered="password" in str(items))


async def answer(message: str, session_id: str) -> str:
    @function_tool
    def get_order(order_id: str) -> dict:
        """Fetch an order."""
        return backend.request(f"/orders/{order_id}")

    agent = Agent(
        name="Desk", instructions="Help.", model="gpt-4.1", tools=[get_order], input_guardrails=[no_passwords]
    )
    session = sessions.setdefault(session_id, SQLiteSession(session_id))
    try:
        result = Runner.run_streamed(agent, message, session=session)
        async for _ in result.stream_events():
            pass
    except InputGuardrailTripwireTriggered:
        return "Never share a password."
    return result.final_output
