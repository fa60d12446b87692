"""A moving gas as a loop of smooth density grids."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from blender_scenes import particles

_CELLS = 40_000  # in a grid; detail finer than this comes from noise
_MASS_INSIDE = 0.8  # share of the particles' weight that lies inside the surface


@dataclass(frozen=True)
class Density:
    """`frames` (t, x, y, z) of uint8, with the surface at 128, filling the box from `low` to `high`.

    `height` is the median height of the surface's top.
    """

    frames: np.ndarray
    low: np.ndarray
    high: np.ndarray
    height: float

    def at(self, puffs: float) -> np.ndarray:
        """The grid from 0 to 1, after that many puffs. Frames hold whole puffs, so they loop in step."""
        frame, share = divmod(puffs * particles.FRAMES_PER_PUFF, 1)
        before, after = (self.frames[(int(frame) + step) % len(self.frames)] for step in (0, 1))
        return before * np.float32((1 - share) / 255) + after * np.float32(share / 255)


def splat(positions: list[np.ndarray], weights: list[np.ndarray], blur: float) -> Density:
    """From each frame's particles (n, 3) and their weights (n,). `blur` is in cells."""
    everywhere = np.concatenate(
        [points[weight > 0.1] for points, weight in zip(positions, weights, strict=True)]
    )
    low, high = np.percentile(everywhere, [0.1, 99.9], axis=0)
    cell = (np.prod(high - low + 0.3) / _CELLS) ** (1 / 3)
    low, high = low - 3 * cell, high + 3 * cell
    shape = np.ceil((high - low) / cell).astype(int)
    box = list(zip(low, high, strict=True))
    grids = np.array(
        [
            gaussian_filter(np.histogramdd(points, shape, box, weights=weight)[0], blur, mode="constant")
            for points, weight in zip(positions, weights, strict=True)
        ]
    )
    values = np.sort(grids[grids > 1e-3])
    surface = values[np.searchsorted(np.cumsum(values), (1 - _MASS_INSIDE) * values.sum())]
    tops = [np.flatnonzero((grid > surface).any((0, 1))).max(initial=0) + 1 for grid in grids]
    height = low[2] + np.median(tops) * (high[2] - low[2]) / shape[2]
    return Density(np.rint(255 * grids / (grids + surface)).astype(np.uint8), low, high, float(height))
