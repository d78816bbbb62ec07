"""Watching `os.environ`, for stubbed variables that are read and for missing ones that are wanted."""

import os
import sys

from plurai.harness.stand_ins import report_use

#: The variables that were asked for and not found, the latest last.
missed: dict[str, None] = {}
_stubbed: set[str] = set()
# Copying the environment, as for a child process, reads every variable and uses none.
_BULK_READERS = ("__iter__", "copy")


class _Watched(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        if name in _stubbed and sys._getframe(1).f_code.co_name not in _BULK_READERS:
            report_use(name)
        try:
            return super().__getitem__(name)
        except KeyError:
            missed.pop(name, None)
            missed[name] = None
            raise


def watch() -> None:
    # In place, for whoever has run `from os import environ`.
    os.environ.__class__ = _Watched


def stub(name: str, value: str) -> None:
    watch()
    os.environ[name] = value
    _stubbed.add(name)
