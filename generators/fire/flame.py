"""The flame of one fire, as a volume: a thin, glowing sheet at the surface of its simulation's density."""

import cv2
import numpy as np

from blender_scenes.scene import Camera, Site, Volume
from generators.fire import physics
from generators.fire.fires import Fire
from generators.fire.voxels import SHADES, FireGrid
from generators.volumes import kernels, noise
from generators.volumes.density import Density

_MOST_VOXELS = 1_800_000
_COOLEST_BELOW_K = 520.0  # the flame's coolest soot, below its hottest


def flame_volume(fire: Fire, site: Site, density: Density, camera: Camera) -> Volume:
    # Larger fires are more turbulent: their eddies are smaller beside the whole.
    fineness = np.clip(fire.width_m / 0.5, 0.35, 2.0) ** 0.45
    warp = 0.11 * fire.raggedness / fineness**0.5 * np.array((1, 1, 1.7))
    grid = FireGrid(fire, site, density, density.height, warp, camera, pixels=1.15, most=_MOST_VOXELS)
    sheet = float(np.clip(4 * grid.voxel_m / fire.width_m, 0.08, 0.25))
    look = np.array([sheet, 0.12 + 0.6 * sheet, 0.13 * fire.raggedness])
    kernels.shape_flame(*grid.arguments(fineness, 0.5), grid.heights / fire.height_m, look)
    if fire.patchiness:
        grid.values[..., 0] *= _patches(fire, site, camera, grid)
    grid.values[..., 0] *= fire.sootiness * 0.55 / (sheet * fire.width_m)
    colours = physics.blackbody(fire.kelvin - _COOLEST_BELOW_K * (1 - SHADES))
    return grid.volume(colours * fire.radiance / colours[-1, 0])


def _patches(fire: Fire, site: Site, camera: Camera, grid: FireGrid) -> np.ndarray:
    """How much of each voxel burns. Uneven fuel leaves gaps, most of them low down, that stay where they are.

    They run along the line of sight, or the flame behind would fill them.
    """
    x, y = (grid.low_m[axis] + np.arange(grid.values.shape[axis]) * grid.step_m[axis] for axis in range(2))
    sight = np.subtract(site.position, camera.position)
    turn = np.arctan2(sight[1], sight[0]) - fire.yaw
    across = y[None] * np.cos(turn) - x[:, None] * np.sin(turn)
    rng, side = np.random.default_rng(fire.fuel_seed), 4 * kernels.NOISE_SIDE
    layer = noise.tile()[rng.integers(kernels.NOISE_SIDE), ..., 0]
    pattern = cv2.resize(np.ascontiguousarray(layer), (side, side), interpolation=cv2.INTER_CUBIC)
    per_m = rng.uniform(40, 120) / fire.width_m
    columns = (across * per_m + rng.integers(side)).astype(int) % side
    rows = (grid.heights * per_m * rng.uniform(0.25, 0.7) + rng.integers(side)).astype(int) % side
    lowness = np.clip(1.15 - grid.heights / fire.height_m, 0, 1).astype(np.float32)
    return (np.clip(1.2 * (pattern[:, rows] + 1.5 - 2.1 * fire.patchiness * lowness), 0, 1) ** 3)[columns]
