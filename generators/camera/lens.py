"""The geometry of the camera: zoom, roll, distortion and mirroring. Labels pass through it too."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from blender_scenes.scene import Range


@dataclass(frozen=True)
class LensRanges:
    roll_sd_rad: float = 0.02
    most_extra_zoom: float = 0.6  # beyond what hides the roll; most lenses have little of it
    barrel_share: float = 0.6
    barrel: Range = (0, 0.25)  # the middle is enlarged by this share, beside the corners
    mirrored_share: float = 0.5
    squeezed_share: float = 0.3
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


def draw_lens(anchor: tuple[float, float], ranges: LensRanges, rng: np.random.Generator) -> Lens:
    roll = rng.normal(0, ranges.roll_sd_rad)
    return Lens(
        zoom=round(1 + 2 * abs(roll) + ranges.most_extra_zoom * rng.random() ** 2.5, 4),
        anchor=(round(anchor[0], 4), round(anchor[1], 4)),
        roll=round(roll, 4),
        barrel=round(rng.uniform(*ranges.barrel) * (rng.random() < ranges.barrel_share), 4),
        mirrored=bool(rng.random() < ranges.mirrored_share),
        squeeze=round(rng.uniform(*ranges.squeeze), 3) if rng.random() < ranges.squeezed_share else 1.0,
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
