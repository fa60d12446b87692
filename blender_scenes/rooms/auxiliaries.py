"""Purifiers, pumps, boilers, coolers, tanks and switchgear. Each stands on its origin and faces +x."""

import numpy as np

from blender_scenes.rooms import fittings as f
from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import Shipyard


def purifier(yard: Shipyard, length: float) -> None:
    paint = yard.scheme.machine
    yard.box((0, 0, 0), (1.15, length - 0.15, 0.12), p.DARK_STEEL)
    yard.lathe(
        (0, 0, 0.1), (0, 0, 1), [(0, 0.36), (0.08, 0.36), (0.14, 0.24), (0.45, 0.22), (0.6, 0.38)], paint
    )
    yard.cylinder((0, 0, 0.68), (0, 0, 0.95), 0.39, paint)
    hood = [(0, 0.42), (0.04, 0.42), (0.05, 0.36), (0.18, 0.32), (0.36, 0.13), (0.5, 0.11), (0.5, 0)]
    yard.lathe((0, 0, 0.95), (0, 0, 1), hood, p.STEEL)
    for angle in np.linspace(0, 2 * np.pi, 6, endpoint=False):
        yard.box((0.41 * np.cos(angle), 0.41 * np.sin(angle), 0.88), (0.05, 0.05, 0.15), p.DARK_STEEL)
    f.motor(yard, (0, 0.2, 0.36), (0, 0.72, 0.36), 0.18, yard.scheme.auxiliary)
    for y, z, paint in ((-0.15, 1.4, p.BROWN), (0.15, 1.33, p.YELLOW)):
        f.pipe(yard, [(0, 0, z), (-0.5, y, z), (-0.5, y, 0)], 0.025, paint, valves=0.6)
    yard.vessel((-0.35, -0.55, 0.3), (-0.35, -0.55, 1.3), 0.15, yard.scheme.lagging)
    f.pipe(yard, [(-0.35, -0.55, 1.3), (-0.35, -0.55, yard.height_m)], 0.03, p.BROWN, valves=0.7)
    yard.box((0.3, -0.58, 0.1), (0.05, 0.05, 1.1), p.DARK_STEEL)
    _control_box(yard, (0.3, -0.58, 1.15), 0.36)
    f.gauge(yard, (0.1, 0, 1.52))
    yard.site("spray", (0.2, 0, 1.1), (0.6, yard.pick((-1, 1)), 0), 1.0)
    yard.site("leak", (0.42, 0, 0.1), (1, 0, 0), 1.0)
    yard.site("pool", (0.95, yard.rng.uniform(-0.5, 0.5), 0), (1, 0, 0), 1.2)


def pump(yard: Shipyard, length: float) -> None:
    """A vertical centrifugal pump under its motor, with suction and discharge."""
    paint, line = (
        yard.scheme.auxiliary,
        yard.pick((yard.scheme.wall, p.GREEN, p.BLUE, p.RED, yard.scheme.machine)),
    )
    s, reach = yard.rng.uniform(0.85, 1.25), length / 2 - 0.15
    yard.box((0, 0, 0), (0.7 * s, 0.7 * s, 0.14), p.DARK_STEEL)
    yard.ring((0, 0, 0.36 * s), (0, 0, 1), 0.19 * s, 0.14 * s, paint)
    yard.lathe((0, 0, 0.1), (0, 0, 1), [(0, 0.2 * s), (0.45 * s, 0.13 * s), (0.66 * s, 0.25 * s)], paint)
    f.motor(yard, (0, 0, 0.1 + 0.66 * s), (0, 0, 1.45 * s), 0.23 * s, yard.pick((paint, yard.scheme.machine)))
    f.pipe(
        yard, [(0, 0, 0.36 * s), (0, reach, 0.36 * s), (0, reach, yard.height_m)], 0.075 * s, line, valves=1
    )
    f.pipe(yard, [(0, 0, 0.36 * s), (0, -reach, 0.36 * s), (0, -reach, -0.2)], 0.085 * s, line, valves=1)
    f.gauge(yard, (0.08 * s, reach, 1.0))
    yard.site("pool", (0.7, yard.rng.uniform(-0.4, 0.4), 0), (1, 0, 0), 1.2)
    yard.site("spray", (0.28 * s, 0, 0.36 * s), (0.5, yard.pick((-1, 1)), 0), 1.1)


def boiler(yard: Shipyard, length: float) -> None:
    radius, top = min(1.0, length / 2 - 0.4), min(3.0, yard.height_m - 1.1)
    yard.cylinder((0, 0, 0), (0, 0, 0.3), radius * 0.95, p.DARK_STEEL)
    yard.vessel((0, 0, 0.35), (0, 0, top), radius, p.CLADDING, dome=0.3)
    for z in np.arange(0.6, top, 0.6):
        yard.ring((0, 0, z), (0, 0, 1), radius, 0.015, p.DARK_STEEL)
    f.lagged(yard, [(0, 0, top), (0, 0, yard.height_m + 0.2)], 0.38)
    f.lagged(
        yard,
        [(0.4, 0.45, top), (0.4, 0.45, top + 0.6), (0.4, length / 2, top + 0.6), (0.4, length / 2, 0)],
        0.09,
    )
    burner = yard.pick((p.RED, p.BLUE, yard.scheme.auxiliary))
    f.bolted_cover(yard, np.array((radius, 0, 1.0)), 1, 0.4, p.DARK_STEEL)
    yard.box((radius + 0.25, 0, 0.8), (0.5, 0.42, 0.42), burner)
    yard.ring((radius + 0.3, 0.25, 0.85), (0, 1, 0), 0.14, 0.11, burner)
    f.motor(yard, (radius + 0.3, 0.3, 0.85), (radius + 0.3, 0.62, 0.85), 0.12, p.DARK_STEEL)
    for y in (-0.28, -0.38):
        f.pipe(
            yard, [(radius + 0.3, 0, 1.0), (radius + 0.3, y, 1.0), (radius + 0.3, y, 0)], 0.018, p.BROWN, 0.8
        )
        yard.cylinder((radius, 1.2 * y, top - 0.9), (radius, 1.2 * y, top - 0.4), 0.025, p.BRASS)
    f.gauge(yard, (radius, 0.15, top - 0.45), radius=0.13)
    f.ladder(yard, (-radius - 0.15, 0, 0), (-radius - 0.15, 0, top + 0.3))
    yard.site("spray", (radius + 0.12, -0.2, 0.85), (yard.rng.uniform(0, 0.4), -1, 0), 1.2)
    yard.site("pool", (radius + 0.5, -0.6, 0), (1, 0, 0), 1.3)
    yard.site("lagging", (0.75 * radius, 0, top + 0.12), (1, 0, 0), 0.9)


def cooler(yard: Shipyard, length: float) -> None:
    """A shell-and-tube heat exchanger on saddles."""
    paint, end = yard.pick((yard.scheme.auxiliary, yard.scheme.lagging)), length / 2 - 0.35
    yard.vessel((0, -end, 0.8), (0, end, 0.8), 0.3, paint)
    for side in (-1, 1):
        y = side * (end - 0.3)
        yard.cylinder((0, side * end, 0.8), (0, side * (end - 0.07), 0.8), 0.38, yard.scheme.auxiliary)
        yard.box((0, y, 0), (0.55, 0.14, 0.6), p.DARK_STEEL)
        f.pipe(
            yard,
            [(0, y, 1), (0, y, 1.9), (-0.4, y, 1.9), (-0.4, y, yard.height_m)],
            0.06,
            yard.scheme.wall,
            0.7,
        )
    yard.site("lagging", (0, 0, 1.06), (1, 0, 0), 0.9)


def air_receiver(yard: Shipyard, length: float) -> None:
    radius, top = min(0.45, length / 2 - 0.1), yard.rng.uniform(1.5, 2.1)
    yard.cylinder((0, 0, 0), (0, 0, 0.3), radius * 0.8, p.DARK_STEEL)
    yard.vessel((0, 0, 0.4), (0, 0, top), radius, yard.pick((yard.scheme.wall, yard.scheme.auxiliary)))
    f.pipe(yard, [(0, 0, top), (0, 0, yard.height_m)], 0.035, p.BLUE, valves=1)
    f.gauge(yard, (radius, 0, top - 0.25), radius=0.08)
    f.bolted_cover(yard, np.array((radius - 0.02, 0, 0.8)), 1, 0.17, yard.scheme.wall)


def tank(yard: Shipyard, length: float) -> None:
    """A service tank, with its manhole and sight glass."""
    top, paint = yard.rng.uniform(1.6, 2.3), yard.pick((yard.scheme.wall, yard.scheme.auxiliary))
    yard.box((0, 0, 0), (0.9, length - 0.2, top), paint)
    for y in np.linspace(0.15 - length / 2, length / 2 - 0.15, 3):
        yard.box((0.47, y, 0), (0.06, 0.05, top), paint)
    f.bolted_cover(yard, np.array((0.45, length / 5, 0.8)), 1, 0.26, paint)
    yard.cylinder((0.5, -length / 5, 0.5), (0.5, -length / 5, top - 0.2), 0.02, p.BRASS)
    f.pipe(yard, [(0.4, -0.1, 0.45), (0.62, -0.1, 0.45), (0.62, -0.1, -0.1)], 0.035, p.BROWN, valves=1)
    yard.site("leak", (0.52, -length / 4, 0), (1, 0, 0), 1.3)


def switchboard(yard: Shipyard, length: float) -> None:
    count, top = max(1, int((length - 0.1) / 0.7)), yard.rng.uniform(1.9, 2.15)
    yard.box((0, 0, 0), (0.62, count * 0.7, 0.1), p.BLACK)
    yard.box((0, 0, 0.1), (0.66, count * 0.7, top - 0.1), yard.scheme.panel)
    yard.box((0.75, 0, 0), (0.7, count * 0.7, 0.012), p.BLACK)
    yard.cylinder((0.44, -count * 0.35, 1.0), (0.44, count * 0.35, 1.0), 0.018, p.CARDBOARD)
    for y in (np.arange(count) - (count - 1) / 2) * 0.7:
        yard.box((0.33, y, 0.13), (0.004, 0.68, top - 0.16), p.BLACK)
        for low, high in ((0.15, 0.78), (0.8, 1.42), (1.44, top - 0.05)):
            yard.box((0.34, y, low), (0.03, 0.66, high - low), yard.scheme.panel)
        for offset in (-0.2, 0, 0.2):
            yard.box((0.36, y + offset, top - 0.33), (0.02, 0.14, 0.14), p.BLACK)
            yard.box((0.365, y + offset, top - 0.315), (0.02, 0.11, 0.11), p.WHITE)
            yard.ball((0.355, y + offset, top - 0.44), 0.022, yard.pick((p.RED, p.GREEN, p.YELLOW)))
        yard.box((0.37, y, 1.08), (0.06, 0.26, 0.24), yard.pick((p.BLACK, p.DARK_STEEL)))
        for z in np.arange(0.25, 0.5, 0.05):
            yard.box((0.355, y, z), (0.01, 0.4, 0.018), p.BLACK)
        yard.cylinder((-0.1, y, top), (-0.1, y, yard.height_m), 0.05, p.BLACK)
        if y == 0 or yard.chance(0.6):
            yard.site("cabinet", (0.37, y, yard.pick((0.3, 0.8, 1.42))), (1, 0, 0), 0.7)


def double_switchboard(yard: Shipyard, length: float) -> None:
    for side in (-1, 1):
        with yard.at(0.33 * side, 0, 0, np.pi * (side < 0)):
            switchboard(yard, length)


def starter_panels(yard: Shipyard, length: float) -> None:
    """Motor starters on the bulkhead behind them."""
    for y in np.arange(0.35 - length / 2, length / 2 - 0.2, 0.65):
        size = yard.rng.uniform(0.4, 0.58)
        _control_box(yard, (-0.3, y, 1.1), size)
        for offset in (-0.08, 0, 0.08):
            yard.cylinder((-0.36, y + offset, 1.1), (-0.36, y + offset, yard.height_m), 0.014, p.BLACK)
        yard.site("cabinet", (-0.18, y, 1.15), (1, 0, 0), size)


def stores(yard: Shipyard, length: float) -> None:
    """Drums and cartons against a bulkhead: fuel for a fire that climbs it."""
    for y in np.arange(0.35 - length / 2, length / 2 - 0.9, 0.65):
        if yard.chance(0.5):
            paint = yard.pick((p.BLUE, p.RED, p.YELLOW, p.GREEN, p.ORANGE))
            yard.cylinder((-0.1, y, 0), (-0.1, y, 0.88), 0.29, paint)
            for z in (0.3, 0.6, 0.88):
                yard.ring((-0.1, y, z), (0, 0, 1), 0.285, 0.014, paint)
        else:
            for z in np.arange(yard.rng.integers(1, 4)) * 0.38:
                with yard.at(-0.1, y, z, yard.rng.normal(0, 0.15)):
                    yard.box((0, 0, 0), (0.5, 0.5, 0.375), p.CARDBOARD)
    yard.box((-0.2, length / 2 - 0.6, 0), (0.3, 0.45, 0.16), p.CARDBOARD)
    for kind in ("wall", "deckhead"):
        yard.site(kind, (-0.3, length / 2 - 0.6, 0), (1, 0, 0), 1.3)


def _control_box(yard: Shipyard, foot: tuple[float, float, float], size: float) -> None:
    x, y, z = foot
    yard.box(foot, (0.22, size, size * 1.25), yard.scheme.panel)
    yard.box((x + 0.11, y, z + size * 0.75), (0.01, size * 0.4, size * 0.25), p.BLACK)
    for offset, paint in ((-0.25, p.GREEN), (0, p.WHITE), (0.25, p.RED)):
        yard.ball((x + 0.11, y + offset * size, z + size * 0.45), 0.02, paint)
