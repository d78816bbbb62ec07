import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from tools import CarrierToolSpec, cancel_tool, fee_tool, get_order, policy_tool

agent = FunctionAgent(
    tools=[get_order, cancel_tool, policy_tool, fee_tool(4), *CarrierToolSpec("post").to_tool_list()],
    llm=OpenAI(model="gpt-4o-mini"),
    system_prompt="You help a shop's customers with their orders.",
    initial_state={"customer_id": None, "status": "unknown"},
)


async def main():
    print(await agent.run("Where is my order?"))


if __name__ == "__main__":
    asyncio.run(main())
