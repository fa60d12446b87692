"""Smoke that has filled the room: thickest under the deckhead, and glowing round a fire."""

from dataclasses import dataclass

import cv2
import numpy as np

from blender_scenes.scene import Range
from generators.sampling import log_uniform
from generators.scenery.plates import Plate, positions

_STRIDE = 2
_DEEPEST_M = 25.0


@dataclass(frozen=True)
class Haze:
    """`layering` is how many e-folds thicker it is for each metre up."""

    extinction_per_m: float
    albedo: float
    layering: float
    seed: int


@dataclass(frozen=True)
class HazeRanges:
    extinction_per_m: Range = (0.025, 0.2)  # log
    albedo: Range = (0.25, 0.95)
    layering_per_m: Range = (0, 0.8)


def draw_haze(ranges: HazeRanges, rng: np.random.Generator) -> Haze:
    return Haze(
        round(log_uniform(rng, *ranges.extinction_per_m), 4),
        round(rng.uniform(*ranges.albedo), 3),
        round(rng.uniform(*ranges.layering_per_m), 3),
        int(rng.integers(2**31)),
    )


def transmittance(haze: Haze, offset: np.ndarray) -> np.ndarray:
    """To points (..., 3) given relative to the camera."""
    distance = np.minimum(np.sqrt(np.einsum("...i,...i", offset, offset)), _DEEPEST_M)
    return np.exp(
        -haze.extinction_per_m * distance * np.exp(np.clip(haze.layering * offset[..., 2] / 2, -1.5, 1.5))
    )


def apply(
    image: np.ndarray,
    haze: Haze,
    plate: Plate,
    ambient: np.ndarray,
    fires: list[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """The room through the haze. `fires` are positions with their RGB intensities."""
    camera, size = plate.view.camera, image.shape[1::-1]
    offset = positions(plate, _STRIDE)
    patches = np.random.default_rng(haze.seed).uniform(0.75, 1.25, (4, 5)).astype(np.float32)
    clear = transmittance(haze, offset) ** cv2.resize(
        patches, offset.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    light = np.empty_like(offset)
    light[:] = ambient
    sight = offset / np.sqrt(np.einsum("...i,...i", offset, offset))[..., None]
    for position, intensity in fires:
        towards = np.subtract(position, camera.position, dtype=np.float32)
        passing_m2 = np.maximum(towards @ towards - (sight @ towards) ** 2, 0)
        # Light scattered once along a ray falls with the distance at which the ray passes the source.
        light += (0.25 / np.linalg.norm(towards) / np.sqrt(passing_m2 + 0.3))[..., None] * intensity.astype(
            np.float32
        )
    light *= (haze.albedo * (1 - clear))[..., None]
    return image * cv2.resize(clear, size)[..., None] + cv2.resize(light, size)
