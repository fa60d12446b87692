"""Things that are not fire but fool detectors. Those on a bulkhead stand at x = 0 and face +x."""

from dataclasses import replace

import numpy as np

from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import Shipyard
from blender_scenes.rooms.mesh import Paint

_SKINS = [
    Paint(colour, 0.6, wear=0) for colour in ((0.55, 0.33, 0.24), (0.3, 0.16, 0.09), (0.12, 0.06, 0.04))
]
_ALARM_RED, _ALARM_AMBER = (1.0, 0.05, 0.015), (1.0, 0.33, 0.02)


def sign(yard: Shipyard) -> None:
    width, height, z = yard.rng.uniform(0.2, 0.5), yard.rng.uniform(0.25, 0.45), yard.rng.uniform(1.5, 2.1)
    paint = yard.pick((p.RED, p.YELLOW, p.ORANGE))
    ink = p.BLACK if paint is p.YELLOW else p.WHITE
    yard.box((0.02, 0, z), (0.01, width, height), paint)
    yard.ring((0.025, 0, z + 0.65 * height), (1, 0, 0), 0.18 * height, 0.01, ink)
    for line in (0.12, 0.26):
        yard.box((0.025, 0, z + line * height), (0.01, width * yard.rng.uniform(0.5, 0.8), 0.025), ink)
    yard.landmark("sign", (0.1, 0, z + height / 2))


def extinguisher(yard: Shipyard) -> None:
    yard.vessel((0.12, 0, 0.75), (0.12, 0, 1.2), 0.085, p.RED, dome=0.9)
    yard.cylinder((0.12, 0, 0.92), (0.12, 0, 1.05), 0.088, p.WHITE)
    yard.box((0.14, 0, 1.27), (0.12, 0.03, 0.07), p.BLACK)
    yard.tube([(0.12, 0, 1.29), (0.12, 0.13, 1.29), (0.12, 0.12, 0.85)], 0.012, p.BLACK)
    yard.landmark("extinguisher", (0.25, 0, 1.0))


def alarm_column(yard: Shipyard) -> None:
    z = min(yard.height_m - 1.3, yard.rng.uniform(1.6, 2.2))
    yard.box((0.06, 0, z), (0.12, 0.2, 0.85), yard.scheme.panel)
    for step, colour in enumerate((_ALARM_AMBER, _ALARM_RED, _ALARM_AMBER, _ALARM_RED)):
        yard.box((0.13, 0, z + 0.05 + 0.2 * step), (0.05, 0.15, 0.16), Paint(colour, light_group="alarm"))
    yard.lamp("alarm", (0.4, 0, z + 0.4), 12, (1.0, 0.18, 0.02))
    yard.landmark("alarm-column", (0.2, 0, z + 0.4))


def beacon(yard: Shipyard) -> None:
    colour, z = yard.pick((_ALARM_RED, _ALARM_AMBER)), min(yard.height_m - 1.0, yard.rng.uniform(2.0, 2.7))
    yard.box((0.15, 0, z - 0.06), (0.3, 0.2, 0.06), p.DARK_STEEL)
    yard.vessel(
        (0.22, 0, z + 0.03), (0.22, 0, z + 0.16), 0.085, Paint(colour, light_group="beacon"), dome=0.8
    )
    yard.lamp("beacon", (0.45, 0, z + 0.1), 60, colour)
    yard.landmark("beacon", (0.22, 0, z + 0.1))


def work_lamp(yard: Shipyard) -> None:
    z = yard.rng.uniform(0.7, 1.8)
    for angle in (0, 2.1, 4.2):
        yard.cylinder((0.3 * np.cos(angle), 0.3 * np.sin(angle), 0), (0, 0, 0.5), 0.012, p.YELLOW)
    yard.cylinder((0, 0, 0.5), (0, 0, z), 0.014, p.YELLOW)
    yard.box((-0.04, 0, z), (0.08, 0.26, 0.2), p.BLACK)
    yard.box((0.02, 0, z + 0.02), (0.06, 0.22, 0.16), Paint((1, 1, 1), light_group="work"))
    yard.lamp("work", (0.25, 0, z + 0.1), 60)
    yard.landmark("work-lamp", (0.1, 0, z + 0.1))


def crew(yard: Shipyard, reach: float | None = None) -> None:
    """Someone in overalls and a helmet, facing +x, with their hands at height `reach` when that is given."""
    suit = yard.pick(
        (p.ORANGE, p.ORANGE, p.ORANGE, replace(p.RED, roughness=0.8), replace(p.BLUE, roughness=0.8))
    )
    skin, lean, stride = yard.pick(_SKINS), yard.rng.uniform(0, 0.2), yard.rng.uniform(-0.22, 0.22)
    for side in (-1, 1):
        y, step = 0.095 * side, stride * side
        knee, shoulder = (step / 2 + 0.05, y * 1.1, 0.5), (lean, 0.2 * side, 1.4)
        elbow = (lean + yard.rng.uniform(-0.08, 0.15), 0.26 * side, 1.12)
        hand = (
            (0.5, 0.08 * side, reach)
            if reach
            else (elbow[0] + 0.16, 0.22 * side, yard.rng.uniform(0.86, 1.2))
        )
        yard.box((step + 0.04, y * 1.2, 0), (0.27, 0.1, 0.11), p.BLACK)
        yard.vessel((step, y * 1.2, 0.15), knee, 0.066, suit, dome=1)
        yard.vessel(knee, (0, y, 0.92), 0.085, suit, dome=1)
        yard.vessel((0, 0.06 * side, 0.95), (lean, 0.08 * side, 1.37), 0.118, suit, dome=1)
        yard.vessel(shoulder, elbow, 0.054, suit, dome=1)
        yard.vessel(elbow, hand, 0.044, suit, dome=1)
        yard.ball(hand, 0.05, p.CANVAS)
        yard.cylinder(np.add(knee, (0, 0, -0.1)), np.add(knee, (0, 0, -0.05)), 0.073, p.WHITE)
    head = lean * 1.25
    yard.vessel((head, 0, 1.58), (head, 0, 1.65), 0.085, skin, dome=1)
    helmet = [(0, 0.14), (0.015, 0.11), (0.07, 0.098), (0.115, 0.06), (0.13, 0)]
    yard.lathe(
        (head, 0, 1.66), (0, 0, 1), helmet, yard.pick((p.ORANGE, p.YELLOW, p.WHITE, p.RED)), smooth=True
    )
    yard.landmark("crew", (head, 0, 1.82))


def hot_work(yard: Shipyard) -> None:
    """Someone welding or grinding at a trestle. The arc and the sparks are drawn for each image."""
    with yard.at(-0.65, 0):
        crew(yard, reach=1.0)
    yard.box((0.05, 0, 0.8), (0.3, 0.8, 0.06), p.DARK_STEEL)
    yard.cylinder((0.05, -0.5, 0.9), (0.05, 0.5, 0.9), 0.045, p.STEEL)
    for y in (-0.33, 0.33):
        yard.box((0.05, y, 0), (0.06, 0.06, 0.8), p.DARK_STEEL)
    yard.lamp("arc", (0.05, 0, 1.06), 40)
    yard.landmark("hot-work", (0.05, 0, 0.99))
