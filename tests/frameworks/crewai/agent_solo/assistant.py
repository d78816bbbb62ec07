import sys

from crewai import Agent
from crewai.mcp import MCPServerStdio

assistant = Agent(
    role="Support agent",
    goal="Answer questions about orders",
    backstory="You check before you answer.",
    llm="openai/gpt-4o-mini",
    mcps=[MCPServerStdio(command=sys.executable, args=["orders_server.py"])],
)

if __name__ == "__main__":
    print(assistant.kickoff("Where is my order?").raw)
