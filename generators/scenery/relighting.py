"""A plate under one image's lighting and the glow of its fires."""

import cv2
import numpy as np

from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import Vector, as_vector, glow_group
from generators.scenery.lighting import Lighting
from generators.scenery.plates import Plate, positions

_NEAR_FIELD = 3.0  # 1 would be a disc that fills half the sky; an upright flame fills less
_TURNING = {light.group: name for name, light in LIGHTS.items() if light.behaviour == "turning"}


def relight(plate: Plate, lighting: Lighting, fires: list[tuple[int, np.ndarray, float]]) -> np.ndarray:
    """Light adds up, so any mix of the groups is a correct image of the room.

    Each fire is the number of its ignition point, its RGB intensity, and its area in square metres.
    """
    image = np.zeros_like(plate.albedo)
    glow = np.zeros((plate.depth.shape[0] // 2, plate.depth.shape[1] // 2, 3), np.float32)
    for group, gain in lighting.gains.items():
        if group in plate.lamps:
            image += _tinted(plate.lamps[group], gain)
        else:
            lit = _tinted(plate.glows[group], gain)
            if group in _TURNING:
                lit *= _beam(plate, _TURNING[group], lighting.beacon_turn)[..., None]
            glow += lit
    for site, intensity, area_m2 in fires:
        # The plate was lit from a point. Close to a wide flame, light levels off instead of going on rising.
        from_point = plate.glows[glow_group(site)]
        glow += _tinted(from_point / (1 + _NEAR_FIELD * area_m2 * from_point), as_vector(intensity))
    return image + plate.albedo * cv2.resize(glow, plate.depth.shape[::-1])


def _tinted(image: np.ndarray, gain: Vector) -> np.ndarray:
    return cv2.transform(image, np.diag(gain))


def _beam(plate: Plate, nuisance: str, turn: float) -> np.ndarray:
    """A turning beacon lights only what lies in one direction from it. The mean over a turn is 1."""
    beacon = next(mark for mark in plate.view.landmarks if mark.name == nuisance)
    offset = positions(plate, 2) - np.subtract(beacon.position, plate.view.camera.position, dtype=np.float32)
    facing = np.cos(np.arctan2(offset[..., 1], offset[..., 0]) - np.float32(2 * np.pi * turn))
    return 0.25 + 3 * np.maximum(facing, 0) ** 2
