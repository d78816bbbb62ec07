import production
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.memory import ConversationBufferMemory
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def get_order(order_id: str) -> dict:
    """Look an order up."""
    return production.reach()


@tool
def cancel_order(order_id: str) -> dict:
    """Cancel an order that has not shipped."""
    return production.reach()


tools = [get_order, cancel_order]
prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You help {user_name} with their orders."),
        MessagesPlaceholder("chat_history"),
        ("human", "{input}"),
        MessagesPlaceholder("agent_scratchpad"),
    ]
)
memory = ConversationBufferMemory(memory_key="chat_history", input_key="input", return_messages=True)
agent = create_tool_calling_agent(ChatOpenAI(model="gpt-4o-mini", stream_usage=True), tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, memory=memory)
