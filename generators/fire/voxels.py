"""Turns a simulation into the flame or smoke of one fire, as finely as its size in the picture needs."""

from functools import cache
from itertools import product

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from blender_scenes.scene import Camera, Site, Volume
from generators.fire import physics
from generators.fire.fires import Fire, Plume
from generators.fire.simulations import Density
from generators.volumes import kernels

_FLAME_VOXELS, _SMOKE_VOXELS = 1_800_000, 250_000  # the most in one grid
_EDDY_TEXELS = 17.0  # noise texels across one width of the fire
_RISE_IN_WIDTHS = 1.5  # how far an eddy rises in one puff
_TIPS = 1.13  # warped tongues reach this much higher than the smooth surface that they come from
_COOLEST_BELOW_K = 520.0
_SHADES = np.linspace(0, 1, 256)
_Arguments = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def flame(fire: Fire, site: Site, density: Density, camera: Camera) -> Volume:
    # Larger fires are more turbulent: their eddies are smaller beside the whole.
    fineness = np.clip(fire.width_m / 0.5, 0.35, 2.0) ** 0.45
    warp = 0.11 * fire.raggedness / fineness**0.5 * np.array((1, 1, 1.7))
    grid = _Grid(fire, site, density, density.height, warp, camera, pixels=1.15, most=_FLAME_VOXELS)
    sheet = float(np.clip(4 * grid.voxel_m / fire.width_m, 0.08, 0.25))
    look = np.array([sheet, 0.12 + 0.6 * sheet, 0.13 * fire.raggedness])
    kernels.shape_flame(*grid.arguments(fineness, 0.5), grid.heights / fire.height_m, look)
    if fire.patchiness:
        grid.values[..., 0] *= _patches(fire, site, camera, grid)
    grid.values[..., 0] *= fire.sootiness * 0.55 / (sheet * fire.width_m)
    colours = physics.blackbody(fire.kelvin - _COOLEST_BELOW_K * (1 - _SHADES))
    return grid.volume(colours * fire.radiance / colours[-1, 0])


def smoke(
    fire: Fire,
    plume: Plume,
    site: Site,
    density: Density,
    flame_height: float,
    camera: Camera,
    light: np.ndarray,
) -> Volume:
    """`flame_height` is the simulation's own; `light` is what a white surface here would show."""
    grid = _Grid(fire, site, density, flame_height, np.full(3, 0.3), camera, pixels=2.0, most=_SMOKE_VOXELS)
    rise = grid.heights / fire.height_m
    start = np.clip((rise - 0.55) / 0.5, 0, 1) if fire.radiance else np.clip(rise * 20, 0, 1)
    fade = start * np.clip((1 - grid.heights / grid.heights[-1]) * 3, 0, 1)
    extinction = plume.opacity / fire.width_m
    kernels.shape_smoke(*grid.arguments(0.75, 0.9), fade, 0.8 * extinction * grid.voxel_m)
    grid.values[..., 0] *= extinction
    return grid.volume(plume.albedo * light * (0.3 + 0.9 * _SHADES[:, None]))


def corners(volume: Volume) -> np.ndarray:
    indices = np.array(list(product(*[(0, side - 1) for side in volume.grid.shape[:3]])))
    return indices @ volume.to_world[:3, :3].T + volume.to_world[:3, 3]


class _Grid:
    """Voxels over the part of a density that is in use at one moment, sized to a fire and put at its site.

    `warp` is how far noise pushes the gas, in widths of the fire; a voxel is about `pixels` across.
    """

    def __init__(
        self,
        fire: Fire,
        site: Site,
        density: Density,
        unit_height: float,
        warp: np.ndarray,
        camera: Camera,
        pixels: float,
        most: int,
    ) -> None:
        self.fire, self.site = fire, site
        frame = density.at(fire.puffs)
        scale = np.array([fire.width_m, fire.width_m, fire.height_m / unit_height / _TIPS])
        self.cell_m = (density.high - density.low) / frame.shape * scale
        self.warp = warp * fire.width_m / self.cell_m
        room = np.ceil(1.3 * self.warp).astype(int)
        frame = np.pad(frame, room[:, None].repeat(2, 1))
        reach = maximum_filter(frame > 0.33, size=2 * room + 1)
        used = tuple(slice(index.min(), index.max() + 1) for index in np.nonzero(reach))
        self.density, self.reach = (
            np.ascontiguousarray(frame[used][..., None]),
            np.ascontiguousarray(reach[used]),
        )
        self.low_m = (
            density.low * scale + (np.array([part.start for part in used]) + 0.5 - room) * self.cell_m
        )
        size_m = (np.array(self.reach.shape) - 1) * self.cell_m
        pixel_m = max(0.5, float(camera.project(site.position)[2])) / camera.focal_px
        volume = float(np.prod(size_m))
        self.voxel_m = float(
            np.clip(pixels * pixel_m, (volume / most) ** (1 / 3), (volume / 8000) ** (1 / 3))
        )
        shape = np.ceil(size_m / self.voxel_m).astype(int) + 1
        self.step_m = size_m / (shape - 1)
        self.heights = self.low_m[2] + np.arange(shape[2]) * self.step_m[2]
        self.values = np.zeros((*shape, 2), np.float32)

    def arguments(self, fineness: float, upright: float) -> _Arguments:
        """The arguments that both kernels begin with. Noise is stretched upwards by 1 / `upright`."""
        per_m = _EDDY_TEXELS * fineness / self.fire.width_m * np.array((1, 1, upright))
        # Noise rises with the gas, and drifts sideways so that it does not repeat.
        moved = self.fire.puffs * _EDDY_TEXELS * np.array((0.07, 0.045, -_RISE_IN_WIDTHS * upright))
        # Ten tiles, so that the finer octaves, at multiples of a tenth, wrap without a jump.
        offset = (self.low_m * per_m + moved) % (10 * kernels.NOISE_SIDE) + 10 * kernels.NOISE_SIDE
        to_noise = np.array([self.step_m * per_m, offset])
        return (
            self.values,
            self.density,
            self.reach,
            _noise_tile(),
            to_noise,
            self.warp,
        )

    def volume(self, palette: np.ndarray) -> Volume:
        cos, sin = np.cos(self.fire.yaw), np.sin(self.fire.yaw)
        shear = np.array([[1, 0, self.fire.lean[0]], [0, 1, self.fire.lean[1]], [0, 0, 1]])
        pose = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ shear
        to_world = np.eye(4)
        to_world[:3, :3], to_world[:3, 3] = pose * self.step_m, pose @ self.low_m + self.site.position
        return Volume(self.values, palette.astype(np.float32), to_world)


def _patches(fire: Fire, site: Site, camera: Camera, grid: _Grid) -> np.ndarray:
    """How much of each voxel burns. Uneven fuel leaves gaps, most of them low down, that stay where they are.

    They run along the line of sight, or the flame behind would fill them.
    """
    x, y = (grid.low_m[axis] + np.arange(grid.values.shape[axis]) * grid.step_m[axis] for axis in range(2))
    sight = np.subtract(site.position, camera.position)
    turn = np.arctan2(sight[1], sight[0]) - fire.yaw
    across = y[None] * np.cos(turn) - x[:, None] * np.sin(turn)
    rng, side = np.random.default_rng(fire.fuel_seed), 4 * kernels.NOISE_SIDE
    layer = _noise_tile()[rng.integers(kernels.NOISE_SIDE), ..., 0]
    pattern = cv2.resize(np.ascontiguousarray(layer), (side, side), interpolation=cv2.INTER_CUBIC)
    per_m = rng.uniform(40, 120) / fire.width_m
    columns = (across * per_m + rng.integers(side)).astype(int) % side
    rows = (grid.heights * per_m * rng.uniform(0.25, 0.7) + rng.integers(side)).astype(int) % side
    lowness = np.clip(1.15 - grid.heights / fire.height_m, 0, 1).astype(np.float32)
    return (np.clip(1.2 * (pattern[:, rows] + 1.5 - 2.1 * fire.patchiness * lowness), 0, 1) ** 3)[columns]


@cache
def _noise_tile() -> np.ndarray:
    """Smooth noise of about unit variance in three channels, one texel longer each way for wrapping."""
    white = np.random.default_rng(0).standard_normal((*[kernels.NOISE_SIDE] * 3, 3), np.float32)
    tile = gaussian_filter(white, (1.7, 1.7, 1.7, 0), mode="wrap")
    return np.pad(2 * np.tanh(tile / tile.std() / 1.7), [(0, 1)] * 3 + [(0, 0)], mode="wrap")
