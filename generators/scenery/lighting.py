"""The state of a room's lights in one image, and the plate relit to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from blender_scenes.scene import MAIN_LAMPS, Gains, Vector, as_vector, glow_group
from generators.fire import physics
from generators.scenery.plates import Plate
from generators.stages.plan import log_uniform

_SODIUM = np.array((1.9, 0.75, 0.06))
_ARC = np.array((0.6, 0.8, 1.3))
_GRINDING = np.array((0.3, 0.13, 0.03))
_NEAR_FIELD = 3.0  # 1 would be a disc that fills half the sky; an upright flame fills less
_STRAY = 0.012  # no room is quite dark: light leaks in from doors and instruments
_ALWAYS_VISIBLE = ("sign", "extinguisher", "crew")


@dataclass(frozen=True)
class Lighting:
    """`nuisances` are those in view and switched on. A beacon turns at `beacon_hz` from `beacon_turn`."""

    state: str
    gains: Gains
    nuisances: tuple[str, ...]
    beacon_turn: float = 0.0
    beacon_hz: float = 1.5


def draw_lighting(
    plate: Plate, odds: Mapping[Any, float], rng: np.random.Generator, insist: tuple[str, ...] = ()
) -> Lighting:
    """Drawn without knowing whether there is a fire, so that it cannot give one away.

    Nuisances named in `insist` are on whenever they are in view.
    """
    weights = np.array(list(odds.values()))
    state = str(rng.choice(list(odds), p=weights / weights.sum()))
    in_view = {mark.name for mark in plate.view.landmarks}
    on = {name for name in _ALWAYS_VISIBLE if name in in_view}
    sodium = state != "blackout" and rng.random() < 0.14
    colour = _SODIUM if sodium else physics.lamp_colour(rng.uniform(3300, 6800))
    on |= {"sodium-lamp"} if sodium else set()
    levels = {"full": (1, rng.uniform(0.7, 1)), "partial": (rng.uniform(0.25, 0.9), _STRAY)}.get(
        state, (_STRAY, _STRAY)
    )
    gains = {group: level * colour for group, level in zip(rng.permutation(MAIN_LAMPS), levels, strict=True)}
    if state == "emergency" or (state == "partial" and rng.random() < 0.3):
        gains["emergency"] = log_uniform(rng, 0.3, 1.2) * (
            _SODIUM if sodium else physics.lamp_colour(rng.uniform(2400, 4500))
        )
        if "emergency" not in plate.glows:
            gains[MAIN_LAMPS[0]] = 0.12 * gains["emergency"]
    for name, group in (("alarm-column", "alarm"), ("beacon", "beacon"), ("work-lamp", "work")):
        if name in in_view and (rng.random() < 0.55 or name in insist):
            tint = physics.lamp_colour(rng.uniform(2300, 5000)) if group == "work" else np.ones(3)
            gains[group] = log_uniform(rng, 0.4, 1.8) * tint
            on.add(name)
    if "hot-work" in in_view and (rng.random() < 0.75 or "hot-work" in insist):
        welding = rng.random() < 0.5
        gains["arc"] = log_uniform(rng, 0.5, 3) * (_ARC if welding else _GRINDING)
        on.add("welding" if welding else "grinding")
    present = {
        str(group): as_vector(gain)
        for group, gain in gains.items()
        if group in plate.lamps or group in plate.glows
    }
    return Lighting(state, present, tuple(sorted(on)), round(rng.random(), 4), round(rng.uniform(1, 2.5), 3))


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
            glow += lit * _beam(plate, lighting.beacon_turn)[..., None] if group == "beacon" else lit
    for site, intensity, area_m2 in fires:
        # The plate was lit from a point. Close to a wide flame, light levels off instead of going on rising.
        from_point = plate.glows[glow_group(site)]
        glow += _tinted(from_point / (1 + _NEAR_FIELD * area_m2 * from_point), as_vector(intensity))
    return image + plate.albedo * cv2.resize(glow, plate.depth.shape[::-1])


def positions(plate: Plate, stride: int) -> np.ndarray:
    """Where in the room every `stride`th pixel is, relative to the camera: (height, width, 3)."""
    depth = plate.depth[stride // 2 :: stride, stride // 2 :: stride]
    y, x = (np.indices(depth.shape, np.float32) + 0.5) * stride
    return cv2.transform(cv2.merge([x * depth, y * depth, depth]), plate.view.camera.rays())


def _tinted(image: np.ndarray, gain: Vector) -> np.ndarray:
    return cv2.transform(image, np.diag(gain))


def _beam(plate: Plate, turn: float) -> np.ndarray:
    """A turning beacon lights only what lies in one direction from it. The mean over a turn is 1."""
    beacon = next(mark for mark in plate.view.landmarks if mark.name == "beacon")
    offset = positions(plate, 2) - np.subtract(beacon.position, plate.view.camera.position, dtype=np.float32)
    facing = np.cos(np.arctan2(offset[..., 1], offset[..., 0]) - np.float32(2 * np.pi * turn))
    return 0.25 + 3 * np.maximum(facing, 0) ** 2
