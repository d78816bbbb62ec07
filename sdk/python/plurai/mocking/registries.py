"""Registries: the lists and dicts from which an agent picks a tool."""

from collections.abc import Iterable, Iterator

from plurai import frameworks
from plurai.mocking import code, holdings, ledger
from plurai.mocking.holdings import Entry
from plurai.mocking.layers import functions_in


def strangers_in(values: Iterable[object]) -> Iterator[Entry]:
    """Whatever shares a collection with a routed tool, and is not routed itself."""
    for entries in holdings.collections_in(values):
        # A dict must go by tools' names: `{"run": get_user, "format": as_table}` is a record of one tool.
        by_name = (entry for entry in entries if not isinstance(entry.key, str) or ledger.is_controlled(entry.key))
        if any(map(_is_routed, by_name)):
            yield from (entry for entry in entries if not _is_routed(entry))


def _is_routed(entry: Entry) -> bool:
    if name := frameworks.tool_name(entry.value):
        return ledger.is_controlled(name)
    layers = functions_in(entry.value)
    if any(map(ledger.tool_of, layers)):
        return True
    # An adaptor, as in `{"get_user": lambda args: get_user(**args)}`.
    return any(ledger.tool_of(callee) for layer in layers for callee in code.callees(layer))
