import production
from langchain_classic.chains.base import Chain
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="gpt-4o-mini")


@tool
def open_ticket(team: str) -> str:
    """Open a ticket with a team, and return its number."""
    return production.reach()


class TriageChain(Chain):
    @property
    def input_keys(self) -> list[str]:
        return ["complaint"]

    @property
    def output_keys(self) -> list[str]:
        return ["receipt"]

    def _call(self, inputs, run_manager=None):
        team = model.invoke(f"Which team handles this? {inputs['complaint']}").content
        return {"receipt": f"Ticket {open_ticket.invoke({'team': team})} is with {team}."}


chain = TriageChain()
