"""Repeating an interception on every copy of a module: one imported under a second name, or reloaded."""

import os
from collections import defaultdict
from collections.abc import Hashable
from functools import cache
from types import ModuleType

from plurai import imports, project

_real_path = cache(os.path.realpath)
_steps: defaultdict[str, dict[Hashable, imports.Listener]] = defaultdict(dict)


def repeat(file: str, identity: Hashable, step: imports.Listener) -> None:
    """Runs `step` on each module that is or will be loaded from `file`, unless this `identity` already does."""
    if not file or identity in _steps[_real_path(file)]:
        return
    _steps[_real_path(file)][identity] = step
    imports.after_each_import(_repeat_steps)
    for module in project.modules():
        if _real_path(project.file_of(module)) == _real_path(file):
            step(module)


def _repeat_steps(module: ModuleType) -> None:
    if file := project.file_of(module):
        for step in list(_steps.get(_real_path(file), {}).values()):
            step(module)
