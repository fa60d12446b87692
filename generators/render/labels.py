"""Boxes and masks, from what the camera can see of a flame or a plume. Glow and reflections never count."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as rle

from curation.dataset import Box

_FLAME_RED = 0.18  # the least exposed red light that reads as flame, however dark the room
_FLAME_CONTRAST = 0.6  # and the least beside what is behind it
_FLAME_WISP = 0.3  # and beside its own brightest part, up to where that clips: people box the bright body
_CLIPPED = 3.0
_SMOKE_OPACITY, _SMOKE_CONTRAST = 0.2, 0.07
_FEWEST_FLAME_PX, _FEWEST_SMOKE_PX = 6, 60
_SPECK = 0.02  # a detached piece under this share of the whole does not stretch the box
_MARGIN = 2.5 / 640  # of the image's width: people draw boxes a little loose
_SAME_FIRE = 0.1  # overlap, as a share of the smaller box, at which two flames read as one


def flame_mask(flame: np.ndarray, behind: np.ndarray) -> np.ndarray | None:
    """Both are exposed light, where 1 is white: the flame's red, and the luminance of all else."""
    least = max(_FLAME_RED, _FLAME_WISP * min(float(flame.max()), _CLIPPED))
    return _solid(flame > np.maximum(least, _FLAME_CONTRAST * np.minimum(behind, 1.5)), _FEWEST_FLAME_PX)


def smoke_mask(opacity: np.ndarray, change: np.ndarray, shown: np.ndarray) -> np.ndarray | None:
    """Smoke counts where it makes a visible `change` to the exposed luminance, which is `shown` with it."""
    contrast = np.abs(np.sqrt(np.clip(shown, 0, 1)) - np.sqrt(np.clip(shown - change, 0, 1)))
    # A median, because a lamp that dims behind it does not make a plume visible.
    contrast = cv2.medianBlur(cv2.convertScaleAbs(contrast, alpha=255), max(3, opacity.shape[1] // 45 | 1))
    thick = opacity > _SMOKE_OPACITY
    visible = thick & (contrast > 255 * _SMOKE_CONTRAST)
    return _solid(visible, max(_FEWEST_SMOKE_PX, int(thick.sum()) // 5))


def boxes(label: str, found: list[tuple[np.ndarray, Mapping[str, Any]]]) -> list[Box]:
    """One box for each mask. Masks that run together in the picture share one, described by the largest."""
    kept: list[tuple[np.ndarray, Mapping[str, Any]]] = []
    for mask, attributes in sorted(found, key=lambda pair: -np.count_nonzero(pair[0])):
        larger = next((other for other, _ in kept if _overlap(mask, other) > _SAME_FIRE), None)
        if larger is None:
            kept.append((mask.copy(), attributes))
        else:
            larger |= mask
    return [_box(label, mask, attributes) for mask, attributes in kept]


def _solid(mask: np.ndarray, fewest: int) -> np.ndarray | None:
    mask = mask.view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    total = np.count_nonzero(mask)
    if total < fewest:
        return None
    part = mask[y : y + height, x : x + width]
    count, pieces = cv2.connectedComponents(cv2.dilate(part, np.ones((5, 5), np.uint8)))
    pieces = pieces.astype(np.intp)
    sizes = np.bincount(pieces[part > 0], minlength=count)
    part[sizes[pieces] < min(_SPECK * total, sizes.max())] = 0
    return mask


def _overlap(one: np.ndarray, other: np.ndarray) -> float:
    (x1, y1, w1, h1), (x2, y2, w2, h2) = cv2.boundingRect(one), cv2.boundingRect(other)
    shared = max(0, min(x1 + w1, x2 + w2) - max(x1, x2)) * max(0, min(y1 + h1, y2 + h2) - max(y1, y2))
    return shared / min(w1 * h1, w2 * h2)


def _box(label: str, mask: np.ndarray, attributes: Mapping[str, Any]) -> Box:
    x, y, width, height = cv2.boundingRect(mask)
    margin = round(_MARGIN * mask.shape[1], 1)
    xyxy = (
        max(0.0, x - margin),
        max(0.0, y - margin),
        min(mask.shape[1], x + width + margin),
        min(mask.shape[0], y + height + margin),
    )
    encoded = rle.encode(np.asfortranarray(mask))
    return Box(label, xyxy, attributes, {"size": encoded["size"], "counts": encoded["counts"].decode()})
