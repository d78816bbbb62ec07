"""What to stub when the import fails: a missing module, a missing variable, or whatever opened a connection."""

import re
import sys
import traceback
from collections.abc import Collection
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from plurai import project
from plurai.harness import environment, tracebacks
from plurai.harness.fixes.editor import Editor
from plurai.mocking import definitions
from plurai.problem import HarnessError

# With one of these stubbed, what ran would no longer be the agent.
_AGENT_LIBRARIES = re.compile(
    r"(langchain\w*|langgraph\w*|openai|anthropic|litellm|crewai|agents|llama_index|strands|claude_agent_sdk"
    r"|claude_code_sdk|google\.(adk|genai|generativeai)|mistralai|cohere|groq|ollama|mcp)(\.|$)"
)
# The agent's libraries are built on these.
_SHARED_LIBRARIES = re.compile(r"(pydantic\w*|httpx\w*|requests|urllib3|aiohttp|plurai)(\.|$)")
_MODEL_VARIABLES = re.compile(r"OPENAI|ANTHROPIC|CLAUDE|GEMINI|GOOGLE_API_KEY|MISTRAL|COHERE|GROQ|LITELLM|OPENROUTER")


class Blocked(NamedTuple):
    """A connection that the guard refused, and the frames that led to it, outermost first."""

    address: str
    stack: list[FrameType]

    @classmethod
    def here(cls, address: str) -> "Blocked":
        return cls(address, [frame for frame, _ in traceback.walk_stack(sys._getframe())][::-1])


class _Advice(NamedTuple):
    hint: str | None = None
    line: str | None = None


def for_failed_import(
    error: BaseException, harness: Path, blocked: list[Blocked], tools: Collection[str]
) -> HarnessError:
    if isinstance(error, ModuleNotFoundError) and error.name:
        advice = _for_missing_module(error, error.name, harness, tools)
    elif variable := _missing_variable(error):
        advice = _for_missing_variable(variable)
    elif blocked and (connection := _behind(error, blocked)):
        advice = _for_connection(connection, tools)
    else:
        advice = _Advice()
    fix = Editor(harness).before_the_agent([advice.line]) if advice.line else None
    message = f"{harness.name} could not be imported: {tracebacks.located(error)}"
    return HarnessError("import_failed", message, advice.hint, fix)


def _for_missing_module(error: BaseException, module: str, harness: Path, tools: Collection[str]) -> _Advice:
    importer = tracebacks.frames(error)[-1]
    install = f"Install {module} for {sys.executable}, or name the agent's interpreter in MOCKYARD_PYTHON."
    if importer.filename == str(harness):
        return _Advice(f"Check the name: imports start from the project's root. Otherwise: {install}")
    try:
        importer_text = Path(importer.filename).read_text(errors="replace")
    except OSError:
        importer_text = ""
    imported = re.findall(rf"from\s+{re.escape(module)}[\w.]*\s+import\s+(\([^)]*\)|.*)", importer_text)
    has_tool = any(word in tools for names in imported for word in re.findall(r"\w+", names))
    if not _may_stub(module) or has_tool or not project.owns_file(importer.filename):
        return _Advice(f"The agent needs the real one. {install}")
    return _Advice(f"If only production needs {module}, stub it. Otherwise: {install}", f'plurai.stub("{module}")')


def _missing_variable(error: BaseException) -> str | None:
    """One that was looked for in vain, and that the error names."""
    words = set(re.findall(r"\w+", tracebacks.summary(error)))
    return next((name for name in reversed(environment.missed) if name in words), None)


def _for_missing_variable(name: str) -> _Advice:
    if _MODEL_VARIABLES.search(name):
        return _Advice(f"Set {name}: the agent's model client needs a real value.")
    return _Advice(f"Set {name}, or stub it if only production needs it.", f'plurai.stub_env("{name}", "stub")')


def _behind(error: BaseException, blocked: list[Blocked]) -> Blocked | None:
    """The latest connection from the module that failed. One that a module caught and outlived is beside the point."""
    failed = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if _is_own_module(frame)][-1:]
    return next((connection for connection in reversed(blocked) if set(failed) <= set(connection.stack)), None)


def _for_connection(connection: Blocked, tools: Collection[str]) -> _Advice:
    hint = f"The import connects to {connection.address}. Stub what connects, or list it in `egress.allow_hosts`."
    starts = [index for index, frame in enumerate(connection.stack) if _is_own_module(frame)]
    if not starts:
        return _Advice(hint)
    importing, *called = connection.stack[starts[-1] :]
    if any(_AGENT_LIBRARIES.match(_module_of(frame)) for frame in called):
        return _Advice(hint)
    # The narrowest first. A function is replaced once its module has run, so not one of the importing module's.
    callee = next((frame for frame in called if frame.f_globals is not importing.f_globals), None)
    if callee and _may_stub(_module_of(callee)) and callee.f_code.co_name not in tools:
        module, name = _module_of(callee), callee.f_code.co_name
        if getattr(callee.f_globals.get(name), "__code__", None) is callee.f_code:
            return _Advice(hint, f'plurai.stub_attribute("{module}.{name}")')
        if not project.owns_file(callee.f_code.co_filename):
            return _Advice(hint, f'plurai.stub("{module.partition(".")[0]}")')
    # What the harness imports itself is the agent.
    is_agent = len(starts) <= 2 or any(map(_is_from_agent_library, importing.f_globals.values()))
    if is_agent or any(definitions.find(tools, [Path(importing.f_code.co_filename)])):
        return _Advice(hint)
    return _Advice(hint, f'plurai.stub("{_module_of(importing)}")')


def _is_own_module(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and project.owns_file(frame.f_code.co_filename)


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _may_stub(module: str) -> bool:
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    return not (is_standard or _AGENT_LIBRARIES.match(module) or _SHARED_LIBRARIES.match(module))


def _is_from_agent_library(value: object) -> bool:
    return bool(_AGENT_LIBRARIES.match(str(getattr(value, "__module__", None) or getattr(value, "__name__", ""))))
