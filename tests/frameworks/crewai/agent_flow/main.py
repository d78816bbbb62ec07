import backend
from crewai import Agent
from crewai.flow.flow import Flow, listen, start
from crewai.tools import tool
from pydantic import BaseModel


class SupportState(BaseModel):
    customer_id: str = ""
    question: str = ""
    status: str = "unknown"


class SupportFlow(Flow[SupportState]):
    @start()
    def investigate(self):
        @tool("Get Order")
        def get_order(order_id: str) -> dict:
            """Fetch an order by its id."""
            order = backend.request(f"/orders/{order_id}")
            self.state.status = order["status"]
            return order

        clerk = Agent(
            role="Support agent",
            goal=f"Help customer {self.state.customer_id}",
            backstory=f"The last order that you saw was {self.state.status}.",
            llm="openai/gpt-4o-mini",
            tools=[get_order],
        )
        return clerk.kickoff(self.state.question).raw

    @listen(investigate)
    def sign_off(self, answer):
        return f"{answer} (status on file: {self.state.status})"


def kickoff():
    print(SupportFlow().kickoff(inputs={"customer_id": "c_1", "question": "Where is my order?"}))
