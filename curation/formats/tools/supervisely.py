"""Supervisely: a JSON file of objects for each image, named as the image is."""

import base64
import struct
import zlib
from collections.abc import Mapping
from typing import Any

from curation.formats.annotations import (
    NO_EXTENT,
    Annotation,
    Corners,
    Document,
    RawBox,
    around,
    declared_size,
    from_corner_and_size,
    numbers,
)
from curation.formats.parsing.label_file import LabelFile


def read(file: LabelFile) -> Document | None:
    match content := file.json:
        case {"size": {"width": width, "height": height}, "objects": list(objects), "tags": list(tags)}:
            if "frames" in content:
                raise ValueError("Supervisely's labels of videos are not read")
            boxes = [
                RawBox(str(x["classTitle"]), _corners(x), str(file.name), fault=NO_EXTENT) for x in objects
            ]
            names = [x if isinstance(x, str) else f"{x['name']} {x.get('value') or ''}".strip() for x in tags]
            return Document([Annotation("", boxes, declared_size(width, height), tags=names)], file.name.stem)
    return None


def _corners(shape: Mapping[str, Any]) -> Corners | None:
    match shape:
        case {"bitmap": {"origin": [x, y], "data": str(data)}}:
            try:  # a compressed PNG, whose header has its size
                size = struct.unpack(">16xII", zlib.decompressobj().decompress(base64.b64decode(data), 24))
            except (zlib.error, struct.error):
                return None
            return from_corner_and_size((x, y, *size))
        case {"geometryType": "rectangle", "points": {"exterior": [[x1, y1], [x2, y2]]}}:
            # Both corners are pixels of the box.
            return min(x1, x2), min(y1, y2), max(x1, x2) + 1, max(y1, y2) + 1
        case {"points": {"exterior": points}}:
            return around(numbers(value for point in points for value in point))
    return None
