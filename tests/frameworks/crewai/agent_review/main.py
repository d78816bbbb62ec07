import backend
from crewai import Agent, Crew, Task
from crewai.flow import Flow, human_feedback, listen, start
from crewai.tools import tool


@tool
def get_order(order_id: str) -> dict:
    """Fetch an order by its id."""
    return backend.request(f"/orders/{order_id}")


class ReplyFlow(Flow):
    @start()
    def draft(self):
        self.state["drafts"] = self.state.get("drafts", 0) + 1
        writer = Agent(
            role="Writer", goal="Reply well", backstory="You are brief.", llm="gpt-4o-mini", tools=[get_order]
        )
        task = Task(description="Reply to: {question}", expected_output="A reply.", agent=writer, human_input=True)
        return Crew(agents=[writer], tasks=[task]).kickoff(inputs={"question": self.state["question"]}).raw

    @listen(draft)
    @human_feedback(message="How shall I sign it?")
    def sign(self, text):
        return text

    @listen(sign)
    def send(self, review):
        return f"Draft {self.state['drafts']}: {review.output} From {review.feedback}"


flow = ReplyFlow()

if __name__ == "__main__":
    print(flow.kickoff(inputs={"question": "Where is my order?"}))
