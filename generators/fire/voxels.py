"""The grid of one fire's flame or smoke, as fine as its size in the picture needs."""

import numpy as np
from scipy.ndimage import maximum_filter

from blender_scenes.scene import Camera, Site, Volume
from generators.fire.fires import Fire
from generators.volumes import kernels, noise
from generators.volumes.density import Density

_EDDY_TEXELS = 17.0  # noise texels across one width of the fire
_RISE_IN_WIDTHS = 1.5  # how far an eddy rises in one puff
_TIPS = 1.13  # warped tongues reach this much higher than the smooth surface that they come from
SHADES = np.linspace(0, 1, 256)  # a palette has a colour for each
_Arguments = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class FireGrid:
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
        return self.values, self.density, self.reach, noise.tile(), to_noise, self.warp

    def volume(self, palette: np.ndarray) -> Volume:
        cos, sin = np.cos(self.fire.yaw), np.sin(self.fire.yaw)
        shear = np.array([[1, 0, self.fire.lean[0]], [0, 1, self.fire.lean[1]], [0, 0, 1]])
        pose = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ shear
        to_world = np.eye(4)
        to_world[:3, :3], to_world[:3, 3] = pose * self.step_m, pose @ self.low_m + self.site.position
        return Volume(self.values, palette.astype(np.float32), to_world)
