"""The geometry of the camera: zoom, roll, distortion and mirroring. Labels pass through it too."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from blender_scenes.scene import Range
from generators.settings import CameraSettings


@dataclass(frozen=True)
class LensRanges:
    roll_sd_rad: float = 0.02
    squeeze: Range = (1.2, 1.9)


@dataclass(frozen=True)
class Lens:
    """Zooms about `anchor`, given in shares of the frame, which therefore stays in view.

    `squeeze` makes everything taller, as a recorder does that stores a wide picture in a narrow frame.
    An image's id digests the repr of its lens, so renaming this class or its fields changes ids.
    """

    zoom: float = 1.0
    anchor: tuple[float, float] = (0.5, 0.5)
    roll: float = 0.0
    barrel: float = 0.0
    mirrored: bool = False
    squeeze: float = 1.0

    def about(self, x: float, y: float) -> "Lens":
        return replace(self, anchor=(round(x, 4), round(y, 4)))

    def apply(self, image: np.ndarray) -> np.ndarray:
        x, y = _maps(self, *image.shape[:2])
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def footprint(self, height: int, width: int) -> tuple[slice, slice]:
        """About the part of a plate that the lens takes in."""
        x, y = _maps(self, height, width)
        rows, columns = np.sort(y[[0, -1], width // 2]), np.sort(x[height // 2, [0, -1]])
        return slice(max(0, int(rows[0])), int(rows[1]) + 1), slice(
            max(0, int(columns[0])), int(columns[1]) + 1
        )


def draw_lens(settings: CameraSettings, ranges: LensRanges, rng: np.random.Generator) -> Lens:
    """It zooms beyond what hides the roll, though most lenses do so only a little."""
    roll = rng.normal(0, settings.roll * ranges.roll_sd_rad)
    return Lens(
        zoom=round(1 + 2 * abs(roll) + settings.zoom * rng.random() ** 2.5, 4),
        roll=round(roll, 4),
        barrel=round(rng.uniform(*settings.barrel) * (rng.random() < settings.barrel_share), 4),
        mirrored=bool(rng.random() < settings.mirrored),
        squeeze=round(rng.uniform(*ranges.squeeze), 3) if rng.random() < settings.squeezed else 1.0,
    )


@lru_cache(maxsize=2)
def _maps(lens: Lens, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    half = np.array([width - 1, height - 1]) / 2
    x = (np.arange(width, dtype=np.float32) - float(half[0]))[None] * (-1 if lens.mirrored else 1)
    y = (np.arange(height, dtype=np.float32) - float(half[1]))[:, None] / lens.squeeze
    # Corners stay corners, so that distortion never looks outside the plate.
    bulge = (1 + lens.barrel * (x * x + y * y) / float(half @ half)) / ((1 + lens.barrel) * lens.zoom)
    cos, sin = float(np.cos(lens.roll)), float(np.sin(lens.roll))
    reach = half / (1, lens.squeeze)
    slack = np.maximum(half - (reach + abs(sin) * reach[::-1]) / lens.zoom, 0)
    centre = half + (2 * np.array(lens.anchor) - 1) * slack
    return (x * cos - y * sin) * bulge + float(centre[0]), (x * sin + y * cos) * bulge + float(centre[1])
