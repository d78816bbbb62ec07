"""Lists a package's tools as its framework sees them. Run in the package's environment: introspect.py PACKAGE OUT."""

import contextlib
import importlib
import inspect
import json
import socket
import sys
import warnings
from pathlib import Path


def refuse_sockets():
    def refuse(event, _):
        if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
            raise socket.gaierror("no network while listing tools")

    sys.addaudithook(refuse)


def import_all(folder):
    """By file, since `pkgutil` skips the folders that have no `__init__.py`."""
    modules, failed = [], {}
    for file in sorted(folder.rglob("*.py")):
        name = ".".join(file.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
        if not name.endswith(".__main__"):
            try:
                modules.append(importlib.import_module(name))
            except (Exception, SystemExit) as error:
                failed[name] = f"{type(error).__name__}: {error}"
    return modules, failed


def named_classes(module, base):
    for cls in list(vars(module).values()):
        if inspect.isclass(cls) and cls.__module__ == module.__name__ and base in cls.__mro__:
            name = cls.model_fields["name"].default
            if isinstance(name, str) and name and not inspect.isabstract(cls):
                yield cls, name


def crewai_tools(module):
    from crewai.tools import BaseTool
    from crewai.utilities.string_utils import sanitize_tool_name

    for cls, name in named_classes(module, BaseTool):
        declared = cls.model_fields["args_schema"].get_default(call_default_factory=True)
        schema = cls._default_args_schema(declared if inspect.isclass(declared) else None)
        yield cls, sanitize_tool_name(name), list(schema.model_fields)
    for tool in list(vars(module).values()):
        if isinstance(tool, BaseTool):
            yield getattr(tool, "func", type(tool)), sanitize_tool_name(tool.name), list(tool.args_schema.model_fields)


def langchain_community(module):
    from langchain_core.tools import BaseTool

    for cls, name in named_classes(module, BaseTool):
        # The constructor wants keys and clients, and some default factories make them.
        unset = {field: None for field, info in cls.model_fields.items() if info.default_factory or info.is_required()}
        try:
            arguments = list(cls.model_construct(**unset).tool_call_schema.model_fields)
        except NameError:  # A hint names a package that is not installed.
            arguments = None
        yield cls, name, arguments
    for tool in list(vars(module).values()):
        if isinstance(tool, BaseTool):
            yield getattr(tool, "func", type(tool)), tool.name, list(tool.args)


def strands_tools(module):
    from strands.tools.decorator import DecoratedFunctionTool

    def arguments(spec):
        return list(spec["inputSchema"].get("json", spec["inputSchema"]).get("properties", {}))

    values = list(vars(module).values())
    methods = [member for cls in values if inspect.isclass(cls) for member in vars(cls).values()]
    for tool in values + methods:
        if isinstance(tool, DecoratedFunctionTool):
            yield tool.__wrapped__, tool.tool_name, arguments(tool.tool_spec)
    if spec := vars(module).get("TOOL_SPEC"):
        yield module, spec["name"], arguments(spec)


def main(package, out):
    refuse_sockets()
    warnings.simplefilter("ignore")
    folder = Path(importlib.import_module(package).__file__).parent
    modules, failed = import_all(folder)
    tools_in = {lister.__name__: lister for lister in (crewai_tools, langchain_community, strands_tools)}[package]
    tools = {}
    for module in modules:
        for definition, name, arguments in tools_in(module):
            file = Path(inspect.getfile(inspect.unwrap(definition)))
            with contextlib.suppress(ValueError):  # Another package's, imported here.
                tools[definition] = {"name": name, "file": file.relative_to(folder).as_posix(), "args": arguments}
    listing = {"folder": str(folder), "modules": len(modules) + len(failed), "not_imported": failed}
    Path(out).write_text(json.dumps({**listing, "tools": list(tools.values())}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
