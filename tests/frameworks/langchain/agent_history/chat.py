import production
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
async def get_order(order_id: str) -> dict:
    """Look an order up."""
    return production.reach()


prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You help {user_name} with their orders."),
        ("placeholder", "{chat_history}"),
        ("human", "{question}"),
        ("placeholder", "{agent_scratchpad}"),
    ]
)
agent = create_tool_calling_agent(ChatOpenAI(model="gpt-4o-mini"), [get_order], prompt)
history = InMemoryChatMessageHistory()

chat = RunnableWithMessageHistory(
    AgentExecutor(agent=agent, tools=[get_order]),
    lambda session_id: history,
    input_messages_key="question",
    history_messages_key="chat_history",
)
