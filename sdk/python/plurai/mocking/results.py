"""Giving a mock's JSON result the type that the real tool's annotation promises."""

import dataclasses
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from plurai import backend, frameworks
from plurai.problem import HarnessError
from plurai.values import to_text

_MISFITS = (TypeError, ValueError, ArithmeticError)


def as_annotated(result: Any, hint: Any, tool: str) -> Any:
    try:
        return _convert(result, hint)
    except _MISFITS as error:
        # The agent would crash on it, and be blamed.
        message = f"the mock's result for {tool} does not fit the tool's return type: {error}"
        backend.stop(HarnessError("attempt_failed", message, "Make the tool's `returns` or handler match that type."))


def _convert(value: Any, hint: Any) -> Any:
    origin, parameters = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _convert(value, parameters[0])
    if origin in (Union, UnionType):
        return _convert_to_any_of(value, parameters)
    if isinstance(value, list) and (origin or hint) in (list, Sequence, set, frozenset, tuple):
        is_record = origin is tuple and len(parameters) == len(value) and ... not in parameters
        hints = parameters if is_record else (parameters[:1] or (Any,)) * len(value)
        items = [_convert(item, item_hint) for item, item_hint in zip(value, hints, strict=True)]
        return items if (origin or hint) is Sequence else (origin or hint)(items)
    if isinstance(value, dict) and origin in (dict, Mapping) and parameters:
        return {key: _convert(item, parameters[-1]) for key, item in value.items()}
    is_class = origin is None and isinstance(hint, type)
    return _construct(value, hint) if is_class and not frameworks.is_envelope(hint) else value


def _construct(value: Any, kind: Any) -> Any:
    if kind is str:
        return to_text(value)
    if hasattr(kind, "__pydantic_fields__") and hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        if not isinstance(value, dict):
            raise TypeError(f"{kind.__name__} needs an object")
        hints = get_type_hints(kind)
        names = (field.name for field in dataclasses.fields(kind) if field.init and field.name in value)
        return kind(**{name: _convert(value[name], hints[name]) for name in names})
    if issubclass(kind, Enum):
        return kind(value)
    if kind in (date, datetime):
        return kind.fromisoformat(str(value).replace("Z", "+00:00"))
    return Decimal(str(value)) if kind is Decimal else value


def _convert_to_any_of(value: Any, options: tuple[Any, ...]) -> Any:
    if any(option is type(value) for option in options):
        return value
    misfit: Exception = TypeError("no type fits")
    # Anything can be made a text, so that comes last.
    for option in sorted(options, key=lambda option: option is str):
        if option is not type(None):
            try:
                return _convert(value, option)
            except _MISFITS as error:
                misfit = error
    raise misfit
