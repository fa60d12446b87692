"""Paints, in linear RGB: those that every ship has, and the scheme that differs from room to room."""

from dataclasses import dataclass

import numpy as np

from blender_scenes.rooms.mesh import Paint

STEEL = Paint((0.5, 0.5, 0.5), 0.32, 0.85, 0.5)
DARK_STEEL = Paint((0.09, 0.09, 0.095), 0.45, 0.4)
CLADDING = Paint((0.66, 0.66, 0.65), 0.42, 0.7, 0.6)
CANVAS = Paint((0.66, 0.63, 0.55), 0.9, wear=0.9)
BRASS = Paint((0.65, 0.43, 0.16), 0.35, 0.9)
BLACK = Paint((0.015, 0.015, 0.017), 0.5, wear=0)
WHITE = Paint((0.8, 0.8, 0.77), wear=0.3)
RED = Paint((0.55, 0.02, 0.015), 0.3, wear=0.3)
YELLOW = Paint((0.8, 0.52, 0.02), wear=0.5)
ORANGE = Paint((0.9, 0.17, 0.015), 0.75, wear=0.45)
BLUE = Paint((0.02, 0.12, 0.45), wear=0.4)
GREEN = Paint((0.02, 0.28, 0.08), wear=0.4)
BROWN = Paint((0.18, 0.07, 0.03))
CARDBOARD = Paint((0.42, 0.27, 0.13), 0.9)
PIPE_CODES = (RED, YELLOW, BLUE, GREEN, BROWN)

_MACHINES = [
    (0.22, 0.42, 0.33), (0.36, 0.52, 0.42), (0.06, 0.2, 0.42), (0.3, 0.33, 0.35), (0.6, 0.56, 0.4),
    (0.07, 0.26, 0.15), (0.25, 0.42, 0.52), (0.7, 0.42, 0.04), (0.66, 0.67, 0.64), (0.45, 0.12, 0.04),
]  # fmt: skip
_WALLS = [(0.78, 0.78, 0.74), (0.75, 0.7, 0.54), (0.6, 0.68, 0.6), (0.58, 0.6, 0.62), (0.8, 0.8, 0.8)]
_FLOORS = [(0.04, 0.19, 0.09), (0.22, 0.05, 0.035), (0.16, 0.17, 0.18), (0.36, 0.36, 0.36), (0.05, 0.12, 0.2)]
_PANELS = [(0.42, 0.55, 0.48), (0.55, 0.56, 0.54), (0.64, 0.6, 0.48), (0.28, 0.4, 0.5)]


@dataclass(frozen=True)
class Scheme:
    machine: Paint
    auxiliary: Paint
    panel: Paint
    wall: Paint
    floor: Paint
    rail: Paint
    lagging: Paint


def draw_scheme(rng: np.random.Generator) -> Scheme:
    neglect = rng.uniform(0.35, 1.0)

    def paint(colours: list[tuple[float, float, float]], wear: float, **finish: float) -> Paint:
        red, green, blue = np.minimum(rng.choice(colours) * rng.uniform(0.88, 1.12, 3) ** 0.6, 0.85)
        return Paint((red, green, blue), rng.uniform(0.28, 0.5), 0, wear * neglect, finish.get("tread", 0))

    return Scheme(
        machine=paint(_MACHINES, 1.0),
        auxiliary=paint(_MACHINES, 0.9),
        panel=paint(_PANELS, 0.35),
        wall=paint(_WALLS, 0.55),
        floor=paint(_FLOORS, 1.25, tread=float(rng.random() < 0.8)),
        rail=(YELLOW, YELLOW, WHITE, STEEL, DARK_STEEL)[rng.integers(5)],
        lagging=CLADDING if rng.random() < 0.65 else CANVAS,
    )
