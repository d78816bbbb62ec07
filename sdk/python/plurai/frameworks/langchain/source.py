"""What the source of a LangChain tool shows."""

import ast
import inspect
import textwrap
from functools import lru_cache
from types import CodeType
from typing import Any

from langchain_core.tools.base import BaseTool

from plurai.frameworks.langchain.tools import bodies
from plurai.mocking import code
from plurai.mocking.layers import functions_in

_BUILDERS = {"tool", "Tool", "StructuredTool", "from_function", "as_tool", "create_retriever_tool"}
#: Their tools answer a misspelt name or a reply that does not parse, keep a to-do list, or hand over.
_STEERING_MODULES = {
    *(f"{package}.agents.{module}" for package in ("langchain", "langchain_classic") for module in ("tools", "agent")),
    "langchain.agents.middleware.todo",
    "langgraph_supervisor.handoff",
    "langgraph_swarm.handoff",
}
_HARMLESS_CALLS = {"Command", "Send", "ToolMessage", "AIMessage", "HumanMessage", "dict", "list", "len", "str", "print"}


def name_defined_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for decorator in node.decorator_list:
            if _last_name(decorator) == "tool":
                return _name_given(decorator) or node.name
    elif isinstance(node, ast.Call) and _last_name(node) in _BUILDERS:
        # `plurai.tool("name")` declares a tool only if it runs.
        return None if ast.unparse(node.func) == "plurai.tool" else _name_given(node)
    elif isinstance(node, ast.ClassDef) and any(_last_name(base).endswith("Tool") for base in node.bases):
        for field in node.body:
            if isinstance(field, ast.AnnAssign) and _last_name(field.target) == "name":
                return _text(field.value)
    return None


def is_routing(tool: Any) -> bool:
    """A bare schema, one of the framework's own, or a handoff that does nothing but return `Command(goto=...)`."""
    if not isinstance(tool, BaseTool):
        return False
    modules = {type(tool).__module__, *(str(body.__module__) for body in bodies(tool) if hasattr(body, "__module__"))}
    return not modules.isdisjoint(_STEERING_MODULES) or all(map(_only_routes, bodies(tool)))


def _only_routes(body: object) -> bool:
    if isinstance(body, type):
        return hasattr(body, "__pydantic_fields__")
    layers = functions_in(body)
    return len(layers) == 1 and _code_only_routes(code.real(layers[0]).__code__)


@lru_cache(maxsize=256)
def _code_only_routes(compiled: CodeType) -> bool:
    try:
        [function] = ast.parse(textwrap.dedent(inspect.getsource(compiled))).body
    except (OSError, SyntaxError, ValueError):
        return False
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    if all(isinstance(node, ast.Pass | ast.Expr | ast.Constant) for node in nodes):
        return True
    returned = [node.value for node in nodes if isinstance(node, ast.Return)]
    parameters = {parameter.arg for parameter in function.args.args}
    return bool(returned) and all(map(_is_goto, returned)) and not any(_has_effect(n, parameters) for n in nodes)


def _is_goto(node: ast.expr | None) -> bool:
    is_command = isinstance(node, ast.Call) and _last_name(node) == "Command"
    return is_command and any(keyword.arg == "goto" for keyword in getattr(node, "keywords", ()))


def _has_effect(node: ast.AST, parameters: set[str]) -> bool:
    if isinstance(node, ast.Call):
        reads_parameter = ast.unparse(node.func) in {f"{parameter}.get" for parameter in parameters}
        return not reads_parameter and ast.unparse(node.func) not in _HARMLESS_CALLS
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Global | ast.Nonlocal | ast.With | ast.AsyncWith | ast.Await | ast.Import)


def _name_given(builder: ast.expr) -> str | None:
    """The name in `tool("name")` or `Tool(name="name")`, or else that of the function in `tool(function)`."""
    if not isinstance(builder, ast.Call):
        return None
    keywords = {keyword.arg: keyword.value for keyword in builder.keywords}
    if "name" in keywords:
        return _text(keywords["name"])
    texts = filter(None, map(_text, builder.args))
    functions = filter(None, [keywords.get("func"), keywords.get("coroutine"), *builder.args[:1]])
    return next(texts, None) or next(map(_last_name, functions), None)


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Call):
        return _last_name(node.func)
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
