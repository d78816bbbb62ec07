from crewai import LLM, Agent, Crew, Process, Task
from crewai.project import CrewBase, agent, crew, task
from crewai_tools import FileWriterTool

from support_crew.tools.orders import CancelOrderTool, look_up, parcel_tool, shipping_fee


@CrewBase
class SupportCrew:
    agents_config = "config/agents.yaml"
    tasks_config = "config/tasks.yaml"

    @agent
    def support(self) -> Agent:
        return Agent(
            config=self.agents_config["support"],
            llm=LLM(model="openai/gpt-4o-mini"),
            tools=[look_up, CancelOrderTool(), shipping_fee, FileWriterTool()],
            allow_delegation=True,
        )

    @agent
    def warehouse(self) -> Agent:
        return Agent(config=self.agents_config["warehouse"], llm="openai/gpt-4o-mini", tools=[parcel_tool("post")])

    @task
    def answer(self) -> Task:
        return Task(config=self.tasks_config["answer"])

    @crew
    def crew(self) -> Crew:
        return Crew(agents=self.agents, tasks=self.tasks, process=Process.sequential, cache=True)
