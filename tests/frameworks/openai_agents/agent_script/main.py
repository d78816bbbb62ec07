import asyncio

from agents import Agent, Runner, function_tool


async def main():
    @function_tool
    def get_order(order_id: str) -> dict:
        """Fetch an order."""
        open("real-code-ran", "w").close()
        raise RuntimeError("this would have reached production")

    agent = Agent(name="Desk", instructions="Help.", model="gpt-4.1", tools=[get_order])
    try:
        result = await Runner.run(agent, "A prompt that no test expects")
    except Exception as error:
        result = error
    print(result)


if __name__ == "__main__":
    asyncio.run(main())
