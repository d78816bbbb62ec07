"""`run_agent` for an `AgentExecutor`, a `Chain` or any other runnable."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, get_buffer_string
from langchain_core.prompts import MessagesPlaceholder
from langchain_core.runnables import RunnableBinding
from langchain_core.runnables.history import RunnableWithMessageHistory

from plurai.driving import returns
from plurai.driving.blocking import blocking
from plurai.driving.turn import Turn
from plurai.frameworks.langchain.tools import needs_loop
from plurai.harness.stand_ins import Stub

_MESSAGE_NAMES = ("input", "question", "query")
_HISTORY_NAMES = ("chat_history", "history", "messages")
_EXECUTORS_OWN = {"agent_scratchpad", "intermediate_steps"}


async def run_turn(agent: Any, turn: Turn, *, message: str | None = None) -> dict[str, Any]:
    chain, config = _innermost(agent), {**turn.config}
    variables, placeholders = _variables(chain)
    variables -= set(getattr(getattr(chain, "memory", None), "memory_variables", ()))
    if isinstance(agent, RunnableWithMessageHistory):
        variables.discard(agent.history_messages_key or "")
        message = message or agent.input_messages_key
        keys = {field.id: turn.thread_id for field in agent.history_factory_config}
        config["configurable"] = {**keys, **config["configurable"]}
        agent = agent.model_copy(update={"get_session_history": _or_in_memory(agent.get_session_history, turn)})

    said: list[BaseMessage] = turn.keep(run_turn, list)
    inputs: Any = {name: turn.context[name] for name in variables & turn.context.keys()}
    history = next((name for name in _HISTORY_NAMES if name in variables and name != message), None)
    unfilled = sorted(variables - inputs.keys() - {history})
    message = message or next((name for name in (*_MESSAGE_NAMES, *unfilled) if name in unfilled), None)
    asked = HumanMessage(turn.content or "")
    if history:
        earlier = [*said] if message else [*said, asked]
        inputs[history] = earlier if history in placeholders else get_buffer_string(earlier)
    if isinstance(turn.payload.get("input"), dict):
        inputs.update(turn.payload["input"])
    elif message or not history:
        # A bare model, or a sequence that starts with one, takes the text itself.
        inputs = {**inputs, message or "input": turn.text or ""} if message or _is_chain(chain) else [asked]
    if inputs != [asked] and (message or history not in placeholders):
        turn.refuse_files("the chain's input")

    if any(map(needs_loop, [chain, *getattr(chain, "tools", ())])):
        returned = await agent.ainvoke(inputs, config)
    else:
        returned = await blocking(partial(agent.invoke, inputs, config))
    reply = returns.as_reply(_outputs(chain, returned, turn.is_pipeline), turn.is_pipeline)
    said += [asked, AIMessage(str(reply.get("output", "")))]
    return reply


def _is_chain(runnable: object) -> bool:
    return hasattr(type(runnable), "prep_inputs")


def _innermost(runnable: Any) -> Any:
    if isinstance(runnable, RunnableWithMessageHistory):
        # It keeps what it wraps only behind its last step, a function that returns it.
        runnable = _innermost(runnable.bound).last.bound.func(None)
    return _innermost(runnable.bound) if isinstance(runnable, RunnableBinding) else runnable


def _variables(chain: Any) -> tuple[set[str], set[str]]:
    """What the caller may give, and which of those take a list of messages."""
    inner = getattr(chain, "agent", chain)
    inner = getattr(inner, "runnable", None) or getattr(inner, "llm_chain", inner)
    prompts = [inner.prompt] if hasattr(inner, "prompt") else getattr(inner, "get_prompts", list)()
    parts = (part for prompt in prompts for part in getattr(prompt, "messages", ()))
    placeholders = {part.variable_name for part in parts if isinstance(part, MessagesPlaceholder)}
    declared = set(chain.input_keys) if _is_chain(chain) else set()
    names = declared or {name for prompt in prompts[:1] for name in prompt.input_variables}
    # A chain that takes a history with no prompt of its own, such as a retrieval chain, wants messages.
    return (names | placeholders) - _EXECUTORS_OWN, placeholders if prompts else names


def _outputs(chain: Any, returned: Any, is_pipeline: bool) -> Any:
    """A chain returns its inputs too."""
    if not _is_chain(chain):
        return returned
    keys = set(chain.output_keys) - _EXECUTORS_OWN or {"output"}  # An executor of a runnable declares none.
    outputs = {key: returned[key] for key in returned if key in keys}
    return outputs if len(outputs) > 1 or (is_pipeline and "output" not in outputs) else next(iter(outputs.values()))


def _or_in_memory(get_history: Callable[..., Any], turn: Turn) -> Callable[..., Any]:
    @wraps(get_history)
    def get(*args: Any, **kwargs: Any) -> Any:
        history = get_history(*args, **kwargs)
        return turn.keep(Stub, InMemoryChatMessageHistory) if isinstance(history, Stub) else history

    return get
