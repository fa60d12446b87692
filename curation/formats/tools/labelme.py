"""LabelMe, and the tools that follow it: a JSON file of shapes for each image."""

import math
from collections.abc import Mapping
from typing import Any

from curation.formats.annotations import (
    NO_EXTENT,
    Annotation,
    Corners,
    Document,
    RawBox,
    around,
    around_ellipse,
    declared_size,
    numbers,
)
from curation.formats.parsing.label_file import LabelFile


def read(file: LabelFile) -> Document | None:
    match content := file.json:
        case {"shapes": list(shapes), "imagePath": image}:
            annotation = Annotation(
                str(image),
                [RawBox(str(x["label"]), _corners(x), str(file.name), fault=NO_EXTENT) for x in shapes],
                declared_size(content.get("imageWidth"), content.get("imageHeight")),
                tags=[name for name, ticked in (content.get("flags") or {}).items() if ticked],
            )
            return Document([annotation], file.name.stem)
    return None


def _corners(shape: Mapping[str, Any]) -> Corners | None:
    match shape.get("shape_type"), numbers(value for point in shape["points"] for value in point):
        case "circle", [x, y, *rim] if len(rim) == 2:
            return around_ellipse((x, y, *[math.dist((x, y), rim)] * 2))
        case "rectangle" | "mask", [x1, y1, x2, y2]:  # drawn from any corner
            return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
        case kind, points if kind not in ("point", "points", "line"):
            return around(points)
    return None
