import re

import production
from langchain_classic.agents import AgentExecutor, AgentOutputParser, LLMSingleActionAgent
from langchain_classic.chains import LLMChain
from langchain_core.agents import AgentAction, AgentFinish
from langchain_core.exceptions import OutputParserException
from langchain_core.prompts import StringPromptTemplate
from langchain_core.tools import Tool
from langchain_openai import ChatOpenAI


def look_up(order_id: str) -> str:
    return production.reach()


tools = [Tool(name="Order Lookup", func=look_up, description="Finds an order, given its id.")]


class Prompt(StringPromptTemplate):
    def format(self, **values) -> str:
        steps = "".join(f"{action.log}\nObservation: {seen}\n" for action, seen in values["intermediate_steps"])
        return f"So far:\n{values['history']}\nQuestion: {values['input']}\n{steps}"


class Parser(AgentOutputParser):
    def parse(self, text: str) -> AgentAction | AgentFinish:
        if "Final Answer:" in text:
            return AgentFinish({"output": text.partition("Final Answer:")[2].strip()}, text)
        if action := re.search(r"Action: (.*)\nAction Input: (.*)", text):
            return AgentAction(action[1], action[2], text)
        raise OutputParserException(f"Neither an action nor an answer: {text}")


prompt = Prompt(input_variables=["input", "history", "intermediate_steps"])
agent = LLMSingleActionAgent(
    llm_chain=LLMChain(llm=ChatOpenAI(model="gpt-4o-mini"), prompt=prompt),
    output_parser=Parser(),
    stop=["\nObservation:"],
)
executor = AgentExecutor.from_agent_and_tools(agent=agent, tools=tools, handle_parsing_errors=True)
