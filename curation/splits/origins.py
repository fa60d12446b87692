"""Which photograph a generated image was made from, in a form that travels with the image's labels."""

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from curation.dataset import Record
from curation.duplicates.groups import file_of
from curation.duplicates.thumbnail import SIDE, read_thumbnail

THUMBNAIL = "photograph_thumbnail"
# As `generate` names an image. That is all that YOLO and VOC keep of its origin.
_NAME = re.compile(r"photo-([0-9a-f]{20})-\d")


def attributes_of(photograph: Record) -> dict[str, str]:
    """For each image made from it. The id finds its file again, and the thumbnail any resized copy."""
    pixels = read_thumbnail(photograph.path).tobytes()
    return {"photograph": photograph.id, THUMBNAIL: base64.b64encode(pixels).decode()}


def photographs(records: Sequence[Record]) -> tuple[list[Record], dict[str, np.ndarray]]:
    """Stand-ins for the records' photographs, each in the group of what was made from it, and thumbnails.

    A thumbnail that no record carries is blank, and so like no other.
    """
    found: dict[tuple[str, str, str], Record] = {}
    pixels: dict[str, str | None] = {}
    for record in records:
        if uid := _photograph_of(record):
            found[uid, record.group, record.role] = replace(
                record, id=uid, view=None, path=Path(uid), attributes={}
            )
            pixels[uid] = pixels.get(uid) or record.attributes.get(THUMBNAIL)
    return list(found.values()), {uid: _decoded(text) for uid, text in pixels.items()}


def untraced(records: Sequence[Record]) -> list[Record]:
    """Those made from a photograph whose thumbnail they lack, as version 0.1.0's and converted ones do."""
    return [record for record in records if _photograph_of(record) and THUMBNAIL not in record.attributes]


def _photograph_of(record: Record) -> str | None:
    named = _NAME.search(file_of(record))
    return record.attributes.get("photograph") or (named[1] if named else None)


def _decoded(text: str | None) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text) if text else bytes(SIDE**2), np.uint8).reshape(SIDE, SIDE)
