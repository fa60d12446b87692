"""The kinds of fire, as one table. Plain data: nothing here needs Blender.

Each kind is simulated about 1 m wide, from the origin, facing +x. A kind appears in photographs at once, and
in rooms once a machine marks an ignition point for it with `room.site`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Emitter:
    """A particle system. `surface` draws the quads (n, 4, 3) that the particles leave."""

    surface: Callable[[np.random.Generator], np.ndarray]
    flame_life_s: float
    entrainment_m_s2: float  # the pull towards the plume's axis
    turbulence: float  # the strength of Blender's force field
    launch_m_s: tuple[float, float, float] = (0.0, 0.0, 0.4)
    scatter_m_s: float = 0.25


@dataclass(frozen=True)
class FireKind:
    emitter: Emitter
    # How far out from the ignition point and how far up a typical flame, and so its glow, is centred.
    centre_m: tuple[float, float]
    height_in_widths: tuple[float, float] | None = None  # None: from its heat release, by Heskestad
    throw_in_widths: float = 0.15  # how far out from the ignition point the flame's body lies
    free_standing: bool = False  # a draught may lay it over, in any direction
    round_base: bool = False  # it may face any way
    # Only for a fire that climbs to the deckhead and spreads under it: its kind when it falls short.
    if_short: str | None = None
    camera_weight: float = 1.0  # how often a room's camera is aimed at it, beside the other kinds
    photograph_weight: float = 1.0  # how often it is put into a photograph, beside the other kinds

    @property
    def reaches_deckhead(self) -> bool:
        return self.if_short is not None


def _disc(radius: float, x: float = 0.0, y: float = 0.0) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 17)
    rim = np.stack([x + radius * np.cos(turn), y + radius * np.sin(turn), 0 * turn], 1)
    return np.array([[(x, y, 0), *rim[n : n + 3]] for n in range(0, 16, 2)])


def _upright(y: float, low: float, width: float, high: float) -> np.ndarray:
    corners = ((-0.5, low), (0.5, low), (0.5, high), (-0.5, high))
    return np.array([[(0.03, y + side * width, z) for side, z in corners]])


def _leak(rng: np.random.Generator) -> np.ndarray:
    levels = np.linspace(0, rng.uniform(1.3, 1.9), 7)
    drift = np.cumsum(rng.normal(0, 0.05, 6))
    stream = [_upright(y, low, 0.16, high) for y, (low, high) in zip(drift, pairwise(levels), strict=True)]
    return np.concatenate([_disc(0.3, 0.25), _disc(0.14, 0.3, float(rng.choice([-0.4, 0.4]))), *stream])


def _cabinet(rng: np.random.Generator) -> np.ndarray:
    """Flames come through the louvre and the gaps round a door."""
    gaps = [_upright(y, 0, 0.07, rng.uniform(0.3, 0.9)) for y in (-0.45, 0.45)]
    return np.concatenate([_upright(rng.uniform(-0.1, 0.1), 0, 0.8, 0.22), *gaps])


def _lagging(rng: np.random.Generator) -> np.ndarray:
    spots = np.linspace(-0.42, 0.42, 4) + rng.normal(0, 0.04, 4)
    return np.concatenate([_disc(rng.uniform(0.08, 0.17), 0, y) for y in spots])


def _wall(rng: np.random.Generator) -> np.ndarray:
    """The V that a fire draws on a wall."""
    steps = np.linspace(0, 1, 7)
    patches = [
        _upright(rng.normal(0, 0.08), 1.9 * low, rng.uniform(0.6, 1.1) * (0.35 + 0.5 * low), 1.9 * high)
        for low, high in pairwise(steps)
    ]
    return np.concatenate([_disc(0.27, 0.2), *patches])


FIRE_KINDS = {
    "pool": FireKind(
        Emitter(lambda _: _disc(0.5), flame_life_s=1.15, entrainment_m_s2=1.5, turbulence=4.0),
        centre_m=(0, 0.45),
        free_standing=True,
        round_base=True,
        photograph_weight=4,
    ),
    "spray": FireKind(
        Emitter(
            lambda _: _disc(0.03),
            flame_life_s=0.75,
            entrainment_m_s2=0.0,
            turbulence=7.0,
            launch_m_s=(3.6, 0.0, 0.3),
            scatter_m_s=0.9,
        ),
        centre_m=(0.6, 0.3),
        height_in_widths=(1.0, 1.8),
        throw_in_widths=0.8,
    ),
    "leak": FireKind(
        Emitter(_leak, flame_life_s=0.65, entrainment_m_s2=0.5, turbulence=3.5, launch_m_s=(0.15, 0.0, 0.2)),
        centre_m=(0.25, 0.45),
        height_in_widths=(1.5, 5.0),
        photograph_weight=2,
    ),
    "cabinet": FireKind(
        Emitter(_cabinet, flame_life_s=0.8, entrainment_m_s2=0.6, turbulence=3.5, launch_m_s=(0.5, 0.0, 0.2)),
        centre_m=(0.2, 0.3),
        height_in_widths=(1.0, 2.6),
        photograph_weight=1.5,
    ),
    "lagging": FireKind(
        Emitter(_lagging, flame_life_s=0.7, entrainment_m_s2=0.2, turbulence=3.0),
        centre_m=(0, 0.3),
        height_in_widths=(0.35, 1.6),
        free_standing=True,
        photograph_weight=2,
    ),
    "wall": FireKind(
        Emitter(_wall, flame_life_s=0.8, entrainment_m_s2=0.3, turbulence=4.0, launch_m_s=(0.15, 0.0, 0.3)),
        centre_m=(0.25, 0.6),
        height_in_widths=(1.8, 7.0),
        photograph_weight=3,
    ),
    "deckhead": FireKind(
        Emitter(_wall, flame_life_s=2.3, entrainment_m_s2=0.3, turbulence=3.5, launch_m_s=(0.2, 0.0, 0.6)),
        centre_m=(0.35, 0),
        if_short="wall",
        camera_weight=0.5,
    ),
}


def kind_named_in(text: str) -> str | None:
    """The first kind whose name is in the text, other than as a part of a longer kind's name."""
    found = [kind for kind in FIRE_KINDS if kind in text.lower()]
    return next((kind for kind in found if sum(kind in other for other in found) == 1), None)
