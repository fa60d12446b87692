"""The smoke that rises from one fire: how it is drawn at random, and its volume."""

from dataclasses import dataclass

import numpy as np

from blender_scenes.scene import Camera, Range, Site, Volume
from generators.fire.fires import Fire, Plume
from generators.fire.voxels import SHADES, FireGrid
from generators.sampling import log_uniform
from generators.volumes import kernels
from generators.volumes.density import Density

_MOST_VOXELS = 250_000


@dataclass(frozen=True)
class PlumeRanges:
    black_albedo: Range = (0.04, 0.25)
    pale_albedo: Range = (0.55, 0.95)
    optical_depth: Range = (2, 14)  # log; across one width of the fire
    smallest_smoulder_m: float = 0.35  # the least width of a source without flame


def draw_plume(black_share: float, ranges: PlumeRanges, rng: np.random.Generator) -> Plume:
    """Burning oil gives black smoke; what only smoulders gives white or grey."""
    black = rng.random() < black_share
    albedo = rng.uniform(*(ranges.black_albedo if black else ranges.pale_albedo))
    return Plume(round(albedo, 3), round(log_uniform(rng, *ranges.optical_depth), 3))


def plume_volume(
    fire: Fire,
    plume: Plume,
    site: Site,
    density: Density,
    flame_height: float,
    camera: Camera,
    light: np.ndarray,
) -> Volume:
    """`flame_height` is the simulation's own; `light` is what a white surface here would show."""
    grid = FireGrid(fire, site, density, flame_height, np.full(3, 0.3), camera, pixels=2.0, most=_MOST_VOXELS)
    rise = grid.heights / fire.height_m
    start = np.clip((rise - 0.55) / 0.5, 0, 1) if fire.radiance else np.clip(rise * 20, 0, 1)
    fade = start * np.clip((1 - grid.heights / grid.heights[-1]) * 3, 0, 1)
    extinction = plume.opacity / fire.width_m
    kernels.shape_smoke(*grid.arguments(0.75, 0.9), fade, 0.8 * extinction * grid.voxel_m)
    grid.values[..., 0] *= extinction
    return grid.volume(plume.albedo * light * (0.3 + 0.9 * SHADES[:, None]))
