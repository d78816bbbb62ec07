"""Python values as JSON, losing nothing that JSON can hold."""

import base64
import dataclasses
import json
import math
from collections import deque
from collections.abc import Iterable, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

# The runner's parser gives up at 128 levels.
_MAX_DEPTH = 100
_INTEGERS = range(-(2**63), 2**64)


def to_json(value: object, _parents: tuple[int, ...] = ()) -> Any:
    """A copy made of JSON's types. What JSON has no exact form for, such as NaN, becomes text."""
    if isinstance(value, Enum):
        return to_json(value.value, _parents)
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float | Decimal):
        return _number(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes | bytearray):
        return _decoded(value)
    if id(value) in _parents or len(_parents) >= _MAX_DEPTH:
        return "..."

    parents = (*_parents, id(value))
    if isinstance(value, Mapping):
        return {to_text(to_json(key, parents)): to_json(item, parents) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [to_json(item, parents) for item in value]
    if isinstance(value, Set):
        return _in_stable_order(to_json(item, parents) for item in value)
    contents = contents_of(value)
    return str(value) if contents is None else to_json(contents, parents)


def contents_of(value: object) -> object | None:
    """The data in a dataclass, a pydantic model or an array. None for anything else."""
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Asked of the class, as a stub's instance claims to have everything.
    for marker, method in (("__pydantic_fields__", "model_dump"), ("__fields__", "dict"), ("__array__", "tolist")):
        if hasattr(type(value), marker) and hasattr(type(value), method):
            contents: object = getattr(value, method)()
            return contents
    return None


def to_text(value: Any) -> str:
    """A text as it is, and any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _number(value: int | float | Decimal) -> int | float | str:
    if isinstance(value, int):
        return value if int(value) in _INTEGERS else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if not value.is_finite():
        return str(value)
    if value == value.to_integral_value() and abs(value) < 2**63:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else str(value)


def _decoded(data: bytes | bytearray) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return base64.b64encode(data).decode()


def _in_stable_order(items: Iterable[Any]) -> list[Any]:
    """A set's own order differs from one process to the next."""
    return sorted(items, key=lambda item: (0, item) if isinstance(item, int | float) else (1, to_text(item)))
