"""Parts of a camera's picture in which nothing raises an alarm."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from stokehold_core.errors import UserError

_SIDE = 500
_MOSTLY = 0.75  # a fire that has grown further than this out of a zone is seen again


class Zones:
    """Polygons (n, 2) in shares of the picture's width and height, so that they outlive a change of size."""

    def __init__(self, polygons: Sequence[np.ndarray] = ()) -> None:
        self.polygons = list(polygons)
        self._mask = np.zeros((_SIDE, _SIDE), np.uint8)
        for polygon in polygons:
            cv2.fillPoly(self._mask, [np.rint(polygon * _SIDE).astype(np.int32)], 1)

    def hide(self, box: np.ndarray, width: int, height: int) -> bool:
        corners = np.clip(box / (width, height, width, height) * _SIDE, 0, _SIDE - 1)
        left, top, right, bottom = corners.astype(int)
        return bool(self._mask[top : bottom + 1, left : right + 1].mean() >= _MOSTLY)


def parse(masks: Sequence[str], cameras: Sequence[str]) -> dict[str, Zones]:
    """Each mask is `[CAMERA=]x1,y1,x2,y2` for a rectangle, or three or more corners for a polygon."""
    polygons: dict[str, list[np.ndarray]] = {camera: [] for camera in cameras}
    for number, mask in enumerate(masks, 1):
        camera, _, corners = mask.rpartition("=")
        camera = camera.strip()
        if camera and camera not in polygons:
            raise UserError(f"mask {number} is for no camera that is watched; they are: {', '.join(cameras)}")
        polygon = _polygon(corners, number)
        for each in [camera] if camera else cameras:
            polygons[each].append(polygon)
    return {camera: Zones(found) for camera, found in polygons.items()}


def _polygon(text: str, number: int) -> np.ndarray:
    try:
        points = np.array([float(part) for part in re.split(r"[,;\s]+", text.strip())]).reshape(-1, 2)
    except ValueError:
        points = np.empty((0, 2))
    if len(points) < 2 or not ((points >= 0) & (points <= 1)).all():
        raise UserError(
            f"mask {number} must be x1,y1,x2,y2 or a polygon's corners, each from 0 to 1 as a share of the "
            "picture's width or height, such as 0,0,0.25,0.5"
        )
    if len(points) == 2:
        points = np.column_stack([points[[0, 1, 1, 0], 0], points[[0, 0, 1, 1], 1]])
    if not cv2.contourArea(cv2.convexHull(points.astype(np.float32))):
        raise UserError(f"mask {number} has no area")
    return points
