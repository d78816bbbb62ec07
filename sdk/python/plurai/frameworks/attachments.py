"""A turn's files, for the frameworks that do not take OpenAI's chat parts."""

import mimetypes
from typing import NamedTuple

from plurai.driving.turn import Turn


class Attachment(NamedTuple):
    #: A data URL, or an image's address.
    url: str
    #: None for an image.
    filename: str | None

    @property
    def media_type(self) -> str:
        return mimetypes.guess_type(self.url)[0] or "image/jpeg"

    @property
    def base64(self) -> str | None:
        return self.url.partition(",")[2] if self.url.startswith("data:") else None


def attachments_of(turn: Turn) -> list[Attachment]:
    return [
        Attachment(part["file"]["file_data"], part["file"].get("filename") or "file")
        if part["type"] == "file"
        else Attachment(part["image_url"]["url"], None)
        for part in turn.payload.get("parts") or ()
        if part["type"] != "text"
    ]
