"""The movement of a camera that is held in the hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

# Sway and tremor: the frequency of each in Hz, and its reach as a share of the picture's width.
_WAVES = ((0.13, 0.02), (0.5, 0.008), (1.7, 0.003), (6.0, 0.001))
_ZOOM = 1.1  # keeps the picture's edges out of sight


@dataclass(frozen=True)
class Shake:
    phases: np.ndarray  # (waves, 3), in turns: of x, y and roll

    def affine(self, time_s: float, width: int, height: int) -> np.ndarray:
        """The (2, 3) map of the steady picture to the shaken one."""
        hertz, reach = np.transpose(_WAVES)
        x, y, roll = reach @ np.sin(2 * np.pi * (hertz[:, None] * (1, 1.13, 0.81) * time_s + self.phases))
        affine = cv2.getRotationMatrix2D((width / 2, height / 2), np.degrees(roll), _ZOOM)
        affine[:, 2] += x * width, y * height
        return affine


def draw_shake(rng: np.random.Generator) -> Shake:
    return Shake(rng.uniform(0, 1, (len(_WAVES), 3)))


def move_box(xyxy: Sequence[float], affine: np.ndarray, width: int, height: int) -> list[float] | None:
    """None if most of it has left the picture."""
    corners = np.reshape(xyxy, (2, 2)) @ affine[:, :2].T + affine[:, 2]
    inside = np.clip(corners, 0, (width, height))
    mostly = np.diff(inside, axis=0).prod() >= np.diff(corners, axis=0).prod() / 2
    return inside.round(1).ravel().tolist() if mostly else None
