"""Writing the masks of boxes: as YOLO's polygons, and as a PNG file for each image."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as rle
from scipy.spatial import KDTree

from curation.dataset import Box, Record
from curation.formats import yolo

_COLOURS = {"background": (0, 0, 0), "fire": (255, 0, 0), "smoke": (0, 0, 255)}
# A generated box is a little looser than its mask. One that is further off was moved in review.
_SLACK_IN_WIDTHS, _SLACK_PX = 0.005, 1.5


def decode(box: Box) -> np.ndarray:
    """(height, width) bool."""
    return rle.decode(box.mask).astype(bool)


def fully_masked(record: Record) -> bool:
    """Whether every box has a mask that still is the outline of what it holds."""
    return all(_fits(box, record) for box in record.boxes)


def write_yolo(folder: Path, records: Sequence[Record], classes: Sequence[str]) -> None:
    def outline(box: Box, record: Record) -> list[float]:
        return ((_polygon(decode(box)) + 0.5) / (record.width, record.height)).ravel().tolist()

    yolo.write(folder, records, classes, outline)


def write_png(folder: Path, records: Sequence[Record], classes: Sequence[str]) -> None:
    """A pixel is 0, or its class's place in `classes` from 1. Fire lies over smoke."""
    (folder / "masks").mkdir()
    names = ("background", *classes)
    for record in records:
        values = np.zeros((record.height, record.width), np.uint8)
        for box in sorted(record.boxes, key=lambda box: -names.index(box.label)):
            values[decode(box)] = names.index(box.label)
        picture = Image.fromarray(values)
        picture.putpalette([level for name in names for level in _COLOURS[name]])
        picture.save(folder / "masks" / f"{record.path.stem}.png", bits=8)
    lines = (f"{name}:{','.join(map(str, _COLOURS[name]))}::\n" for name in names)
    (folder / "labelmap.txt").write_text("".join(lines), encoding="utf-8")


def _fits(box: Box, record: Record) -> bool:
    match box.mask:
        case {"size": [record.height, record.width], "counts": str()}:
            x, y, width, height = rle.toBbox(box.mask)
            gaps = np.abs(np.subtract(box.xyxy, (x, y, x + width, y + height)))
            return bool(width and gaps.max() <= _SLACK_PX + _SLACK_IN_WIDTHS * record.width)
    return False


def _polygon(mask: np.ndarray) -> np.ndarray:
    """Its edge pixels (n, 2). YOLO has one polygon an object, so lines join its pieces and holes."""
    found, _ = cv2.findContours(np.ascontiguousarray(mask, np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygon, *rings = sorted((ring[:, 0] for ring in found), key=len, reverse=True)
    for ring in rings:
        gaps, nearest = KDTree(polygon).query(ring)
        start = int(gaps.argmin())
        at = int(nearest[start])
        polygon = np.concatenate([polygon[: at + 1], ring[start:], ring[: start + 1], polygon[at:]])
    # Fewer than three points would be read as a box.
    return np.resize(polygon, (max(3, len(polygon)), 2))
