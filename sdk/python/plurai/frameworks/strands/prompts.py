"""The user's message and its files, as Strands' content blocks."""

import base64
import re
from pathlib import PurePath
from typing import Any, get_args

from strands.types.media import DocumentFormat, ImageFormat

from plurai.driving.turn import Turn
from plurai.frameworks.attachments import Attachment, attachments_of
from plurai.problem import undeliverable


def prompt_of(turn: Turn) -> str | list[Any] | None:
    files = [_block(file) for file in attachments_of(turn)]
    return [{"text": turn.text or " "}, *files] if files else turn.text


def _block(file: Attachment) -> dict[str, Any]:
    if file.base64 is None:
        raise undeliverable(file.url, "Strands takes an image's bytes, and not its address", "Attach it as a file.")
    source = {"bytes": base64.b64decode(file.base64)}
    if (kind := file.media_type.removeprefix("image/")) in get_args(ImageFormat):
        return {"image": {"format": kind, "source": source}}
    path = PurePath(file.filename or "")
    if (kind := path.suffix[1:].lower()) in get_args(DocumentFormat):
        # Bedrock allows little else in a document's name.
        return {"document": {"format": kind, "name": re.sub(r"[^A-Za-z0-9()-]+", " ", path.stem), "source": source}}
    hint = f"Attach one of: {', '.join(get_args(ImageFormat) + get_args(DocumentFormat))}."
    raise undeliverable(
        file.filename or "an image", f"Strands has no image or document of type {file.media_type}", hint
    )
