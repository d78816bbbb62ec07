"""Objects that put up with any use, in place of a production dependency."""

import sys
from abc import ABCMeta
from collections.abc import Callable, Generator, Iterable, Iterator
from types import FunctionType
from typing import Any

from plurai import backend
from plurai.harness.runner import Runner

_UNSCRIPTED = object()
_kept_outside_runs: dict[object, Any] = {}


def report_use(stub_name: str) -> None:
    if isinstance(backend.runner, Runner) and backend.runner.in_attempt:
        backend.runner.notice("stub_used", stub_name)


def stand_in(stub_name: str, attribute: str) -> Any:
    """A class if `attribute` is spelt like one, as `except` and `isinstance` take nothing else."""
    is_class = attribute[:1].isupper() and not attribute.isupper()
    if is_class or attribute == "error":
        return _StubClass(attribute, (Stub,), {"_stub_name": stub_name, "_is_stub": True})
    return _instance(stub_name)


def attribute_of(owner: object, stub_name: str, name: str) -> Any:
    """The same stand-in on each access. Python's own protocols are left unanswered."""
    if name.startswith("_"):
        raise AttributeError(name)
    value = stand_in(stub_name, name)
    setattr(owner, name, value)
    return value


def _instance(stub_name: str, kind: type["Stub"] | None = None) -> "Stub":
    stub = Stub.__new__(kind or Stub)
    stub._stub_name = stub_name
    return stub


def _decorated(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The function or class that a call decorates, if it does. It is handed back as it is."""
    is_decoration = len(args) == 1 and not kwargs and isinstance(args[0], FunctionType | type)
    return args[0] if is_decoration else None


def _scripted(stub: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What `side_effect` and `return_value` make of a call, as they would on a `MagicMock`. Else `_UNSCRIPTED`."""
    effect, fixed = vars(stub).get("side_effect"), vars(stub).get("return_value", _UNSCRIPTED)
    if effect is not None or fixed is not _UNSCRIPTED:
        report_use(stub._stub_name)
    if effect is None:
        return fixed
    if callable(effect) and not _is_exception(effect):
        answer = effect(*args, **kwargs)
    elif _is_exception(answer := effect if _is_exception(effect) else _next_of(stub, effect)):
        raise answer
    return fixed if answer is getattr(sys.modules.get("unittest.mock"), "DEFAULT", _UNSCRIPTED) else answer


def _is_exception(value: object) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), BaseException)


def _next_of(stub: object, answers: Iterable[Any]) -> Any:
    """Each attempt starts from the first answer."""
    kept = backend.runner.kept if backend.runner else _kept_outside_runs
    # The entry holds both objects, so that their ids are not given to others.
    return next(kept.setdefault((_next_of, id(stub), id(answers)), (iter(answers), stub, answers))[0])


def _returning(value: object) -> Callable[..., Any]:
    return lambda *_: value


class _StubClass(ABCMeta):
    _stub_name: str

    def __getattr__(cls, name: str) -> Any:
        return attribute_of(cls, cls._stub_name, name)

    def __getitem__(cls, _: object) -> Any:
        return cls

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if (answer := _scripted(cls, args, kwargs)) is not _UNSCRIPTED:
            return answer
        report_use(cls._stub_name)
        return ("_is_stub" in vars(cls) and _decorated(args, kwargs)) or super().__call__(*args, **kwargs)


class _Entry:
    """`__enter__` or `__aenter__`, as a stub of its own, so that it takes a `return_value` too."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, stub: "Stub | None", _: type | None = None) -> Any:
        if stub is None:  # As `ExitStack` calls it.
            return lambda entered: self.__get__(entered)()
        kind = _AsyncStub if self._name == "__aenter__" else Stub
        return vars(stub).setdefault(self._name, _instance(stub._stub_name, kind))


class Stub(Exception, metaclass=_StubClass):
    """An exception, so that a stubbed class can be raised and caught."""

    _stub_name = "stub"
    side_effect: Any = None

    def __init__(self, *args: Any, **fields: Any) -> None:
        super().__init__(*args)
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        return attribute_of(self, self._stub_name, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (answer := _scripted(self, args, kwargs)) is not _UNSCRIPTED:
            return answer
        return _decorated(args, kwargs) or self._use()

    def _use(self, *_: object) -> "Stub":
        report_use(self._stub_name)
        return _instance(self._stub_name)

    def __mro_entries__(self, _: object) -> tuple[type, ...]:
        return (stand_in(self._stub_name, "Base"),)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> dict[str, str]:
        return {"type": "any"}

    def __repr__(self) -> str:
        return f"<stub {self._stub_name}>"

    def __str__(self) -> str:
        return super().__str__() or repr(self)

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __await__(self) -> Generator[None, None, "Stub"]:
        yield from ()
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    async def __anext__(self) -> Any:
        raise StopAsyncIteration

    __fspath__ = __repr__
    __enter__, __aenter__ = _Entry(), _Entry()
    __aiter__ = __getitem__ = _use
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _use
    __and__ = __rand__ = __or__ = __ror__ = __neg__ = __invert__ = _use
    __exit__ = __setitem__ = __delitem__ = _returning(None)
    __contains__ = __lt__ = __le__ = __gt__ = __ge__ = _returning(False)
    __bool__ = _returning(True)
    __len__ = _returning(0)
    __int__ = __index__ = _returning(1)
    __float__ = _returning(1.0)


class _AsyncStub(Stub):
    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(*args, **kwargs)
