"""Things in a room that are not fire but fool detectors, as one table.

Sodium lamps and steam are nuisances too, but no part of a room: the generator draws them for each image.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import RoomBuilder
from blender_scenes.rooms.mesh import Paint, Point

_SKINS = [
    Paint(colour, 0.6, wear=0) for colour in ((0.55, 0.33, 0.24), (0.3, 0.16, 0.09), (0.12, 0.06, 0.04))
]
_ALARM_RED, _ALARM_AMBER = (1.0, 0.05, 0.015), (1.0, 0.33, 0.02)


@dataclass(frozen=True)
class Light:
    """A nuisance's light, which each image switches on or off. Its lamps and lenses are built in `group`."""

    group: str
    lens_radiance: float  # where a white wall under the main lamps is about 0.5
    white: bool = (
        False  # each image draws its colour temperature; otherwise it has the colour it is built with
    )
    # An arc is welding or grinding: it flickers, and throws sparks.
    behaviour: Literal["steady", "flashing", "turning", "arc"] = "steady"


@dataclass(frozen=True)
class Nuisance:
    """`build` makes it at the origin, facing +x, and gives the point that a camera must see for it to count.

    It has `tries` on each bulkhead, or in the room's aisles, and each succeeds with the chance `share`.
    """

    build: Callable[[RoomBuilder], Point]
    place: Literal["bulkhead", "aisle"]
    share: float
    tries: int = 1
    light: Light | None = None


def _sign(room: RoomBuilder) -> Point:
    width, height, z = room.rng.uniform(0.2, 0.5), room.rng.uniform(0.25, 0.45), room.rng.uniform(1.5, 2.1)
    paint = room.pick((p.RED, p.YELLOW, p.ORANGE))
    ink = p.BLACK if paint is p.YELLOW else p.WHITE
    room.box((0.02, 0, z), (0.01, width, height), paint)
    room.ring((0.025, 0, z + 0.65 * height), (1, 0, 0), 0.18 * height, 0.01, ink)
    for line in (0.12, 0.26):
        room.box((0.025, 0, z + line * height), (0.01, width * room.rng.uniform(0.5, 0.8), 0.025), ink)
    return (0.1, 0, z + height / 2)


def _extinguisher(room: RoomBuilder) -> Point:
    room.vessel((0.12, 0, 0.75), (0.12, 0, 1.2), 0.085, p.RED, dome=0.9)
    room.cylinder((0.12, 0, 0.92), (0.12, 0, 1.05), 0.088, p.WHITE)
    room.box((0.14, 0, 1.27), (0.12, 0.03, 0.07), p.BLACK)
    room.tube([(0.12, 0, 1.29), (0.12, 0.13, 1.29), (0.12, 0.12, 0.85)], 0.012, p.BLACK)
    return (0.25, 0, 1.0)


def _alarm_column(room: RoomBuilder) -> Point:
    z = min(room.height_m - 1.3, room.rng.uniform(1.6, 2.2))
    room.box((0.06, 0, z), (0.12, 0.2, 0.85), room.scheme.panel)
    for step, colour in enumerate((_ALARM_AMBER, _ALARM_RED, _ALARM_AMBER, _ALARM_RED)):
        room.box((0.13, 0, z + 0.05 + 0.2 * step), (0.05, 0.15, 0.16), Paint(colour, light_group="alarm"))
    room.lamp("alarm", (0.4, 0, z + 0.4), 12, (1.0, 0.18, 0.02))
    return (0.2, 0, z + 0.4)


def _beacon(room: RoomBuilder) -> Point:
    colour, z = room.pick((_ALARM_RED, _ALARM_AMBER)), min(room.height_m - 1.0, room.rng.uniform(2.0, 2.7))
    room.box((0.15, 0, z - 0.06), (0.3, 0.2, 0.06), p.DARK_STEEL)
    room.vessel(
        (0.22, 0, z + 0.03), (0.22, 0, z + 0.16), 0.085, Paint(colour, light_group="beacon"), dome=0.8
    )
    room.lamp("beacon", (0.45, 0, z + 0.1), 60, colour)
    return (0.22, 0, z + 0.1)


def _work_lamp(room: RoomBuilder) -> Point:
    z = room.rng.uniform(0.7, 1.8)
    for angle in (0, 2.1, 4.2):
        room.cylinder((0.3 * np.cos(angle), 0.3 * np.sin(angle), 0), (0, 0, 0.5), 0.012, p.YELLOW)
    room.cylinder((0, 0, 0.5), (0, 0, z), 0.014, p.YELLOW)
    room.box((-0.04, 0, z), (0.08, 0.26, 0.2), p.BLACK)
    room.box((0.02, 0, z + 0.02), (0.06, 0.22, 0.16), Paint((1, 1, 1), light_group="work"))
    room.lamp("work", (0.25, 0, z + 0.1), 60)
    return (0.1, 0, z + 0.1)


def _crew(room: RoomBuilder, reach: float | None = None) -> Point:
    """Someone in overalls and a helmet, facing +x, with their hands at height `reach` when that is given."""
    suit = room.pick(
        (p.ORANGE, p.ORANGE, p.ORANGE, replace(p.RED, roughness=0.8), replace(p.BLUE, roughness=0.8))
    )
    skin, lean, stride = room.pick(_SKINS), room.rng.uniform(0, 0.2), room.rng.uniform(-0.22, 0.22)
    for side in (-1, 1):
        y, step = 0.095 * side, stride * side
        knee, shoulder = (step / 2 + 0.05, y * 1.1, 0.5), (lean, 0.2 * side, 1.4)
        elbow = (lean + room.rng.uniform(-0.08, 0.15), 0.26 * side, 1.12)
        hand = (
            (0.5, 0.08 * side, reach)
            if reach
            else (elbow[0] + 0.16, 0.22 * side, room.rng.uniform(0.86, 1.2))
        )
        room.box((step + 0.04, y * 1.2, 0), (0.27, 0.1, 0.11), p.BLACK)
        room.vessel((step, y * 1.2, 0.15), knee, 0.066, suit, dome=1)
        room.vessel(knee, (0, y, 0.92), 0.085, suit, dome=1)
        room.vessel((0, 0.06 * side, 0.95), (lean, 0.08 * side, 1.37), 0.118, suit, dome=1)
        room.vessel(shoulder, elbow, 0.054, suit, dome=1)
        room.vessel(elbow, hand, 0.044, suit, dome=1)
        room.ball(hand, 0.05, p.CANVAS)
        room.cylinder(np.add(knee, (0, 0, -0.1)), np.add(knee, (0, 0, -0.05)), 0.073, p.WHITE)
    head = lean * 1.25
    room.vessel((head, 0, 1.58), (head, 0, 1.65), 0.085, skin, dome=1)
    helmet = [(0, 0.14), (0.015, 0.11), (0.07, 0.098), (0.115, 0.06), (0.13, 0)]
    room.lathe(
        (head, 0, 1.66), (0, 0, 1), helmet, room.pick((p.ORANGE, p.YELLOW, p.WHITE, p.RED)), smooth=True
    )
    return (head, 0, 1.82)


def _hot_work(room: RoomBuilder) -> Point:
    """Someone welding or grinding at a trestle. The arc and the sparks are drawn for each image."""
    with room.at(-0.65, 0):
        room.landmark("crew", _crew(room, reach=1.0))
    room.box((0.05, 0, 0.8), (0.3, 0.8, 0.06), p.DARK_STEEL)
    room.cylinder((0.05, -0.5, 0.9), (0.05, 0.5, 0.9), 0.045, p.STEEL)
    for y in (-0.33, 0.33):
        room.box((0.05, y, 0), (0.06, 0.06, 0.8), p.DARK_STEEL)
    room.lamp("arc", (0.05, 0, 1.06), 40)
    return (0.05, 0, 0.99)


NUISANCES = {
    "sign": Nuisance(_sign, "bulkhead", share=0.6, tries=2),
    "extinguisher": Nuisance(_extinguisher, "bulkhead", share=0.6),
    "alarm-column": Nuisance(
        _alarm_column, "bulkhead", share=0.6, light=Light("alarm", 4.0, behaviour="flashing")
    ),
    "beacon": Nuisance(_beacon, "bulkhead", share=0.6, light=Light("beacon", 25.0, behaviour="turning")),
    "crew": Nuisance(_crew, "aisle", share=0.7, tries=2),
    "hot-work": Nuisance(_hot_work, "aisle", share=0.7, light=Light("arc", 0.0, behaviour="arc")),
    "work-lamp": Nuisance(_work_lamp, "aisle", share=0.7, light=Light("work", 60.0, white=True)),
}
LIGHTS = {name: nuisance.light for name, nuisance in NUISANCES.items() if nuisance.light}
