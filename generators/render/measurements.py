"""Measures rendered fires, to hold them against the formulas and against Cycles."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pycocotools import mask

from blender_scenes.scene import Site, look_at
from generators.fire import physics, simulations
from generators.fire.fires import FireRanges, draw_fire
from generators.fire.flame import flame_volume
from generators.render import labels
from generators.render.capture import LabelledImage
from generators.volumes import layers

_DIESEL_KW_M2 = 1400
_FPS, _SECONDS = 12, 10


@dataclass(frozen=True)
class PoolMeasurement:
    height_m: float
    formula_height_m: float
    puffing_hz: float
    formula_puffing_hz: float


def measure_pool(simulated: Path, diameter_m: float) -> PoolMeasurement:
    """Film a diesel pool fire from afar, as in a laboratory.

    Its height is what the visible tip exceeds half of the time. Its puffing is the strongest frequency in the
    flame's width, over the lower half.
    """
    height_m = physics.flame_height_m(_DIESEL_KW_M2 * np.pi * diameter_m**2 / 4, diameter_m)
    hertz, site = physics.puffing_hz(diameter_m), Site("pool", (0, 0, 0), 0, diameter_m, 100)
    fire = draw_fire(0, site, "train", 1, FireRanges(), np.random.default_rng(0))
    fire = replace(fire, width_m=diameter_m, height_m=height_m, lean=(0, 0), radiance=50)
    aim = np.array((0, 0, 0.8 * height_m))
    camera = look_at(aim - (0, 20 * height_m, 0), aim, 0.05, 64, 128)
    (_, floor_px, depth), dark = camera.project(site.position), np.zeros((128, 64), np.float32)
    density, widths = simulations.load(simulated, fire.simulation, "flame"), []
    for frame in range(_FPS * _SECONDS):
        flame = flame_volume(replace(fire, puffs=hertz * frame / _FPS), site, density, camera)
        layer, light = layers.render(flame, camera, dark + np.inf), dark.copy()
        light[layer.window] = layer.light[..., 0]
        visible = labels.flame_mask(light, dark)
        assert visible is not None
        widths.append(visible.sum(1))
    tip_px = np.median([np.flatnonzero(rows)[0] for rows in widths])
    lower = np.array(widths, float)[:, int((tip_px + floor_px) / 2) : int(floor_px)]
    power = (np.abs(np.fft.rfft(lower - lower.mean(0), axis=0)) ** 2).sum(1)
    return PoolMeasurement(
        (floor_px - tip_px) * depth / camera.focal_px, height_m, power.argmax() / _SECONDS, hertz
    )


def fire_overlaps(one: LabelledImage, other: LabelledImage) -> list[float]:
    """The IoU of each fire box with its best match in the other picture, from the side that has more."""
    fewer, more = sorted(
        (
            [
                [x1, y1, x2 - x1, y2 - y1]
                for x1, y1, x2, y2 in (b.xyxy for b in picture.boxes if b.label == "fire")
            ]
            for picture in (one, other)
        ),
        key=len,
    )
    return mask.iou(more, fewer, [0] * len(fewer)).max(1).tolist() if fewer else [0.0] * len(more)
