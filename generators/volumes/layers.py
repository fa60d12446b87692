"""A volume as a camera sees it: light and opacity over a window of the picture."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from blender_scenes.scene import Camera, Fisheye, Volume
from generators.volumes import kernels

Window = tuple[slice, slice]

_NEAREST_M = 0.1
_SURVEY_RAYS = 28


@dataclass(frozen=True)
class Layer:
    window: Window
    light: np.ndarray
    opacity: np.ndarray


def render(
    volume: Volume, camera: Camera, depth: np.ndarray, near: float = _NEAREST_M, far: float = np.inf
) -> Layer:
    """The part of the volume between two depths that is in front of the room's surfaces."""
    if isinstance(camera, Fisheye):
        return _render_fisheye(volume, camera, depth, near, far)
    points = camera.project(corners(volume))
    size = (camera.width, camera.height)
    left, top = np.clip(np.floor(points[:, :2].min(0)), 0, np.subtract(size, 1)).astype(int)
    right, bottom = np.clip(np.ceil(points[:, :2].max(0)), (left + 1, top + 1), size).astype(int)
    window = (slice(top, bottom), slice(left, right))
    closest, farthest = max(points[:, 2].min(), near), min(points[:, 2].max(), far)
    limits = np.clip(depth[window], closest, max(closest, farthest), dtype=np.float32)
    voxel_m = float(np.linalg.norm(volume.to_world[:3, 0]))
    stride = int(np.clip(voxel_m * camera.focal_px / max(points[:, 2].mean(), 0.5) + 0.25, 1, 6))
    rays = camera.rays() @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    seen = _march(volume, camera, rays, near, limits, stride, tolerance=8 * voxel_m)
    return Layer(window, seen[..., :3], seen[..., 3])


def _render_fisheye(volume: Volume, camera: Fisheye, depth: np.ndarray, near: float, far: float) -> Layer:
    """Straight edges bend, so the window is that of the sphere round the volume."""
    points = corners(volume)
    offset, radius = points.mean(0) - camera.position, np.linalg.norm(points - points.mean(0), axis=1).max()
    tangent_m2 = offset @ offset - radius**2
    within = camera.directions @ offset.astype(np.float32) >= (tangent_m2**0.5 if tangent_m2 > 0 else -np.inf)
    left, top, width, height = cv2.boundingRect(within.view(np.uint8))
    window = (slice(top, top + max(1, height)), slice(left, left + max(1, width)))
    to_grid = np.linalg.inv(volume.to_world)
    start, limits = to_grid[:3] @ (*camera.position, 1), np.minimum(depth[window], far, dtype=np.float32)
    directions = camera.directions[window].astype(float)
    seen = kernels.march_each(
        volume.grid, volume.palette, start, directions @ to_grid[:3, :3].T, directions, float(near), limits
    )
    return Layer(window, seen[..., :3], seen[..., 3])


def intensity(volume: Volume, camera: Camera) -> tuple[np.ndarray, float]:
    """What the volume shows the camera if nothing hides it: RGB radiance times area, and that area in m2."""
    points = corners(volume)
    centre = points.mean(0)
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    sight = (centre - camera.position) / np.linalg.norm(centre - camera.position)
    across = np.cross(sight, camera.axes[1])
    across /= np.linalg.norm(across)
    axes = np.array([across, np.cross(sight, across)])
    # Seen from far away, rays are parallel and each stands for the same area.
    away, reach = 200 * radius, np.abs((points - centre) @ axes.T).max(0)
    spacing = 2 * reach / _SURVEY_RAYS
    rays = np.column_stack([*(axes * spacing[:, None] / away), sight - reach @ axes / away])
    limits = np.full((_SURVEY_RAYS, _SURVEY_RAYS), 2 * away, np.float32)
    seen = _march(volume, camera, rays, 0.0, limits, 1, 0.0, origin=centre - away * sight)
    *light, area = seen.sum((0, 1)) * spacing.prod()
    return np.array(light), float(area)


def corners(volume: Volume) -> np.ndarray:
    indices = np.array(list(product(*[(0, side - 1) for side in volume.grid.shape[:3]])))
    return indices @ volume.to_world[:3, :3].T + volume.to_world[:3, 3]


def _march(
    volume: Volume,
    camera: Camera,
    rays: np.ndarray,
    near: float,
    limits: np.ndarray,
    stride: int,
    tolerance: float,
    origin: np.ndarray | None = None,
) -> np.ndarray:
    to_grid = np.linalg.inv(volume.to_world)
    start = to_grid[:3] @ (*(camera.position if origin is None else origin), 1)
    return kernels.march(
        volume.grid,
        volume.palette,
        start,
        to_grid[:3, :3] @ rays,
        rays,
        float(near),
        limits,
        stride,
        tolerance,
    )
