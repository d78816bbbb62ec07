import search_policies
from strands import Agent
from strands.hooks import BeforeModelCallEvent, BeforeToolCallEvent, HookProvider, HookRegistry
from strands.models.openai import OpenAIModel
from strands.vended_tools import make_handoff_to_user, make_shell, make_subagent, stop, swarm, write
from tools import Carrier, cancel, fee_tool, get_order

BUILT_IN = [write, make_shell(name="console"), make_handoff_to_user(name="ask_user"), make_subagent(), stop, swarm]


class Desk(HookProvider):
    def register_hooks(self, registry: HookRegistry, **kwargs) -> None:
        registry.add_callback(BeforeModelCallEvent, self.brief)
        registry.add_callback(BeforeToolCallEvent, self.confirm)

    def brief(self, event: BeforeModelCallEvent) -> None:
        customer, status = event.invocation_state.get("customer_id"), event.agent.state.get("status")
        event.agent.system_prompt = f"You help customer {customer}. The last order that you saw was {status}."

    def confirm(self, event: BeforeToolCallEvent) -> None:
        if event.tool_use["name"] != "cancel_order":
            return
        answer = event.interrupt("confirm-cancel", reason={"question": "Cancel the order?"})
        if answer.lower() != "y":
            event.cancel_tool = "The customer said no."


agent = Agent(
    model=OpenAIModel(model_id="gpt-4o-mini"),
    tools=[get_order, cancel, Carrier("post").track_parcel, fee_tool(4), search_policies, *BUILT_IN],
    hooks=[Desk()],
    state={"status": "unknown"},
)

if __name__ == "__main__":
    agent("Where is my order?")
