import backend
from crewai import Agent, Crew, Task
from crewai.flow import ConversationState, Flow, listen
from crewai.llms.providers.openai.completion import OpenAICompletion
from crewai.tools import BaseTool


class GetOrder(BaseTool):
    name: str = "Get order"
    description: str = "Fetch an order by its id."

    @staticmethod
    def _run(order_id: str) -> dict:
        return backend.request(f"/orders/{order_id}")


class TextOnlyModel(OpenAICompletion):
    def supports_function_calling(self) -> bool:
        return False


def build_crew(llm, **options):
    clerk = Agent(role="Clerk", goal="Know the orders", backstory="You check.", llm=llm, tools=[GetOrder()])
    task = Task(description="Answer: {question}", expected_output="A reply.", agent=clerk)
    return Crew(agents=[clerk], tasks=[task], **options)


class ChatState(ConversationState):
    customer_id: str = ""


class ChatFlow(Flow[ChatState]):
    conversational = True

    def route_turn(self, context):
        return "order"

    @listen("order")
    def report(self):
        count = sum(message.role == "user" for message in self.state.messages)
        return f"Message {count} for {self.state.customer_id}: {GetOrder().run('o_1')['status']}"


streamed = build_crew("gpt-4o-mini", stream=True)
text_only = build_crew(TextOnlyModel(model="gpt-4o-mini"))
chat = ChatFlow()
