"""Describing an exception to the user."""

import os
import traceback
from pathlib import Path

from plurai import project

_OUR_FOLDER = str(Path(__file__).parents[1]) + os.sep


def summary(error: BaseException) -> str:
    # A syntax error starts with indented lines that quote the source, and any error may end with notes.
    return next(part for part in traceback.format_exception_only(error) if not part.startswith("  ")).strip()


def located(error: BaseException) -> str:
    """The summary, and the last line of the user's code that led to it."""
    places = [(frame.filename, frame.lineno) for frame in own_frames(error)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    return summary(error) + "".join(f" (at {os.path.relpath(file)}:{line})" for file, line in places[-1:])


def text(error: BaseException) -> str:
    """The traceback, without the SDK's frames."""
    described = traceback.TracebackException.from_exception(error)
    described.stack[:] = [frame for frame in described.stack if not _is_machinery(frame.filename)]
    return "".join(described.format())


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [frame for frame in frames(error) if project.owns_file(frame.filename)]


def frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_machinery(frame.filename)]


def _is_machinery(file: str) -> bool:
    return file.startswith((_OUR_FOLDER, "<frozen importlib"))
