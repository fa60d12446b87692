"""The plain data that passes between Blender and the generator. Metres, radians, z up.

An image's id digests the repr of its `View`, so renaming that class, those in it or their fields changes ids.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS

Vector = tuple[float, float, float]
Range = tuple[float, float]  # the lowest and highest of something that is drawn at random
Gains = Mapping[str, Vector]  # by light group: what its red, green and blue are multiplied by

SCENE_SUFFIXES = (".blend", ".glb")
MAIN_LAMPS = ("lamps_a", "lamps_b")


class SceneError(Exception):
    """A scene that cannot be used, for a reason that its author can put right."""


def as_vector(point: Sequence[float] | np.ndarray) -> Vector:
    return (round(float(point[0]), 5), round(float(point[1]), 5), round(float(point[2]), 5))


@dataclass(frozen=True)
class Site:
    """An ignition point. `yaw` points away from what burns; a fire there is at most `span_m` wide."""

    kind: str
    position: Vector
    yaw: float
    span_m: float
    headroom_m: float

    @property
    def flame_centre(self) -> np.ndarray:
        """The middle of a typical flame here, in free air: where its light comes from."""
        kind = FIRE_KINDS[self.kind]
        out, up = kind.centre_m
        up = 0.65 * self.headroom_m if kind.reaches_deckhead else min(up, 0.5 * self.headroom_m)
        return np.add(self.position, (out * np.cos(self.yaw), out * np.sin(self.yaw), up))


@dataclass(frozen=True)
class Landmark:
    """Where a nuisance is, such as a beacon or a helmet. `name` is its key in NUISANCES."""

    name: str
    position: Vector


@dataclass(frozen=True)
class Camera:
    """A pinhole. `axes` are the image's right, its down and the line of sight, in the world."""

    position: Vector
    axes: tuple[Vector, Vector, Vector]
    focal_px: float
    width: int
    height: int

    def project(self, points: Sequence[float] | np.ndarray) -> np.ndarray:
        """World points (..., 3) as pixel x, pixel y and depth along the line of sight."""
        local = np.subtract(points, self.position) @ np.transpose(self.axes)
        depth = local[..., 2:]
        pixels = local[..., :2] * self.focal_px / np.maximum(depth, 1e-3) + (self.width / 2, self.height / 2)
        return np.concatenate([pixels, depth], -1)

    def rays(self) -> np.ndarray:
        """A (3, 3) matrix from (pixel x, pixel y, 1) to the world direction that gains 1 m of depth."""
        to_local = np.array([[1, 0, -self.width / 2], [0, 1, -self.height / 2], [0, 0, self.focal_px]])
        return np.transpose(self.axes) @ to_local / self.focal_px

    def pixel_area_m2(self, point: np.ndarray) -> float:
        """What one pixel takes in at the point, square to the line to it."""
        return self.project(point)[2] ** 3 / np.linalg.norm(point - self.position) / self.focal_px**2

    def frames(self, point: Sequence[float] | np.ndarray, margin: float = 0.0) -> bool:
        """Whether the point is in front and in the frame, by `margin` of its width and height."""
        x, y, depth = self.project(point)
        return bool(depth > 0.3 and max(abs(x / self.width - 0.5), abs(y / self.height - 0.5)) < 0.5 - margin)


@dataclass(frozen=True)
class Fisheye(Camera):
    """Equidistant: a ray lands `focal_px` from the middle for each radian that it is off the line of sight.

    It may see behind itself, so its depth is the distance along the ray, as in Cycles.
    """

    def project(self, points: Sequence[float] | np.ndarray) -> np.ndarray:
        local = np.subtract(points, self.position) @ np.transpose(self.axes)
        aside = np.maximum(np.linalg.norm(local[..., :2], axis=-1, keepdims=True), 1e-9)
        pixels = local[..., :2] / aside * np.arctan2(aside, local[..., 2:]) * self.focal_px
        distance = np.linalg.norm(local, axis=-1, keepdims=True)
        return np.concatenate([np.add(pixels, (self.width / 2, self.height / 2)), distance], -1)

    def rays(self) -> np.ndarray:
        raise TypeError("no matrix gives a fisheye's rays: use `directions`")

    def pixel_area_m2(self, point: np.ndarray) -> float:
        x, y, distance = self.project(point)
        angle = np.hypot(x - self.width / 2, y - self.height / 2) / self.focal_px
        return (distance / self.focal_px) ** 2 * np.sinc(angle / np.pi)

    @cached_property
    def directions(self) -> np.ndarray:
        """Each pixel's unit ray in the world: (height, width, 3)."""
        rows, columns = np.indices((self.height, self.width)) + 0.5
        x, y = (columns - self.width / 2) / self.focal_px, (rows - self.height / 2) / self.focal_px
        angle = np.hypot(x, y)
        shrink = np.sinc(angle / np.pi)
        return (np.stack([x * shrink, y * shrink, np.cos(angle)], -1) @ self.axes).astype(np.float32)


def look_at(position: np.ndarray, target: np.ndarray, fov: float, width: int, height: int) -> Camera:
    """A level camera whose horizontal field of view is `fov`."""
    sight = (target - position) / np.linalg.norm(target - position)
    right = np.cross(sight, (0, 0, 1))
    right /= np.linalg.norm(right)
    axes = (as_vector(right), as_vector(np.cross(sight, right)), as_vector(sight))
    return Camera(as_vector(position), axes, round(float(width / 2 / np.tan(fov / 2)), 3), width, height)


@dataclass(frozen=True)
class View:
    """A camera in a room, with the ignition points and nuisances that it sees."""

    camera: Camera
    sites: tuple[Site, ...]
    landmarks: tuple[Landmark, ...] = ()


@dataclass(frozen=True)
class Volume:
    """Gas that absorbs and shines.

    `grid` (x, y, z, 2) holds extinction per metre and a shade from 0 to 1, which `palette` (n, 3) turns into
    the radiance of an opaque mass of that gas. `to_world` (4, 4) places voxel indices in the room.
    """

    grid: np.ndarray
    palette: np.ndarray
    to_world: np.ndarray


def glow_group(site: int) -> str:
    """The light group of a view's ignition point, lit with an intensity (radiance times area) of 1."""
    return f"fire_{site}"
