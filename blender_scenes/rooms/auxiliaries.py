"""Purifiers, pumps, boilers, coolers, tanks and switchgear. Each stands on its origin and faces +x."""

import numpy as np

from blender_scenes.rooms import fittings as f
from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import RoomBuilder


def purifier(room: RoomBuilder, length: float) -> None:
    paint = room.scheme.machine
    room.box((0, 0, 0), (1.15, length - 0.15, 0.12), p.DARK_STEEL)
    room.lathe(
        (0, 0, 0.1), (0, 0, 1), [(0, 0.36), (0.08, 0.36), (0.14, 0.24), (0.45, 0.22), (0.6, 0.38)], paint
    )
    room.cylinder((0, 0, 0.68), (0, 0, 0.95), 0.39, paint)
    hood = [(0, 0.42), (0.04, 0.42), (0.05, 0.36), (0.18, 0.32), (0.36, 0.13), (0.5, 0.11), (0.5, 0)]
    room.lathe((0, 0, 0.95), (0, 0, 1), hood, p.STEEL)
    for angle in np.linspace(0, 2 * np.pi, 6, endpoint=False):
        room.box((0.41 * np.cos(angle), 0.41 * np.sin(angle), 0.88), (0.05, 0.05, 0.15), p.DARK_STEEL)
    f.motor(room, (0, 0.2, 0.36), (0, 0.72, 0.36), 0.18, room.scheme.auxiliary)
    for y, z, paint in ((-0.15, 1.4, p.BROWN), (0.15, 1.33, p.YELLOW)):
        f.pipe(room, [(0, 0, z), (-0.5, y, z), (-0.5, y, 0)], 0.025, paint, valves=0.6)
    room.vessel((-0.35, -0.55, 0.3), (-0.35, -0.55, 1.3), 0.15, room.scheme.lagging)
    f.pipe(room, [(-0.35, -0.55, 1.3), (-0.35, -0.55, room.height_m)], 0.03, p.BROWN, valves=0.7)
    room.box((0.3, -0.58, 0.1), (0.05, 0.05, 1.1), p.DARK_STEEL)
    _control_box(room, (0.3, -0.58, 1.15), 0.36)
    f.gauge(room, (0.1, 0, 1.52))
    room.site("spray", (0.2, 0, 1.1), (0.6, room.pick((-1, 1)), 0), 1.0)
    room.site("leak", (0.42, 0, 0.1), (1, 0, 0), 1.0)
    room.site("pool", (0.95, room.rng.uniform(-0.5, 0.5), 0), (1, 0, 0), 1.2)


def pump(room: RoomBuilder, length: float) -> None:
    """A vertical centrifugal pump under its motor, with suction and discharge."""
    paint, line = (
        room.scheme.auxiliary,
        room.pick((room.scheme.wall, p.GREEN, p.BLUE, p.RED, room.scheme.machine)),
    )
    s, reach = room.rng.uniform(0.85, 1.25), length / 2 - 0.15
    room.box((0, 0, 0), (0.7 * s, 0.7 * s, 0.14), p.DARK_STEEL)
    room.ring((0, 0, 0.36 * s), (0, 0, 1), 0.19 * s, 0.14 * s, paint)
    room.lathe((0, 0, 0.1), (0, 0, 1), [(0, 0.2 * s), (0.45 * s, 0.13 * s), (0.66 * s, 0.25 * s)], paint)
    f.motor(room, (0, 0, 0.1 + 0.66 * s), (0, 0, 1.45 * s), 0.23 * s, room.pick((paint, room.scheme.machine)))
    f.pipe(
        room, [(0, 0, 0.36 * s), (0, reach, 0.36 * s), (0, reach, room.height_m)], 0.075 * s, line, valves=1
    )
    f.pipe(room, [(0, 0, 0.36 * s), (0, -reach, 0.36 * s), (0, -reach, -0.2)], 0.085 * s, line, valves=1)
    f.gauge(room, (0.08 * s, reach, 1.0))
    room.site("pool", (0.7, room.rng.uniform(-0.4, 0.4), 0), (1, 0, 0), 1.2)
    room.site("spray", (0.28 * s, 0, 0.36 * s), (0.5, room.pick((-1, 1)), 0), 1.1)


def boiler(room: RoomBuilder, length: float) -> None:
    radius, top = min(1.0, length / 2 - 0.4), min(3.0, room.height_m - 1.1)
    room.cylinder((0, 0, 0), (0, 0, 0.3), radius * 0.95, p.DARK_STEEL)
    room.vessel((0, 0, 0.35), (0, 0, top), radius, p.CLADDING, dome=0.3)
    for z in np.arange(0.6, top, 0.6):
        room.ring((0, 0, z), (0, 0, 1), radius, 0.015, p.DARK_STEEL)
    f.lagged(room, [(0, 0, top), (0, 0, room.height_m + 0.2)], 0.38)
    f.lagged(
        room,
        [(0.4, 0.45, top), (0.4, 0.45, top + 0.6), (0.4, length / 2, top + 0.6), (0.4, length / 2, 0)],
        0.09,
    )
    burner = room.pick((p.RED, p.BLUE, room.scheme.auxiliary))
    f.bolted_cover(room, np.array((radius, 0, 1.0)), 1, 0.4, p.DARK_STEEL)
    room.box((radius + 0.25, 0, 0.8), (0.5, 0.42, 0.42), burner)
    room.ring((radius + 0.3, 0.25, 0.85), (0, 1, 0), 0.14, 0.11, burner)
    f.motor(room, (radius + 0.3, 0.3, 0.85), (radius + 0.3, 0.62, 0.85), 0.12, p.DARK_STEEL)
    for y in (-0.28, -0.38):
        f.pipe(
            room, [(radius + 0.3, 0, 1.0), (radius + 0.3, y, 1.0), (radius + 0.3, y, 0)], 0.018, p.BROWN, 0.8
        )
        room.cylinder((radius, 1.2 * y, top - 0.9), (radius, 1.2 * y, top - 0.4), 0.025, p.BRASS)
    f.gauge(room, (radius, 0.15, top - 0.45), radius=0.13)
    f.ladder(room, (-radius - 0.15, 0, 0), (-radius - 0.15, 0, top + 0.3))
    room.site("spray", (radius + 0.12, -0.2, 0.85), (room.rng.uniform(0, 0.4), -1, 0), 1.2)
    room.site("pool", (radius + 0.5, -0.6, 0), (1, 0, 0), 1.3)
    room.site("lagging", (0.75 * radius, 0, top + 0.12), (1, 0, 0), 0.9)


def cooler(room: RoomBuilder, length: float) -> None:
    """A shell-and-tube heat exchanger on saddles."""
    paint, end = room.pick((room.scheme.auxiliary, room.scheme.lagging)), length / 2 - 0.35
    room.vessel((0, -end, 0.8), (0, end, 0.8), 0.3, paint)
    for side in (-1, 1):
        y = side * (end - 0.3)
        room.cylinder((0, side * end, 0.8), (0, side * (end - 0.07), 0.8), 0.38, room.scheme.auxiliary)
        room.box((0, y, 0), (0.55, 0.14, 0.6), p.DARK_STEEL)
        f.pipe(
            room,
            [(0, y, 1), (0, y, 1.9), (-0.4, y, 1.9), (-0.4, y, room.height_m)],
            0.06,
            room.scheme.wall,
            0.7,
        )
    room.site("lagging", (0, 0, 1.06), (1, 0, 0), 0.9)


def air_receiver(room: RoomBuilder, length: float) -> None:
    radius, top = min(0.45, length / 2 - 0.1), room.rng.uniform(1.5, 2.1)
    room.cylinder((0, 0, 0), (0, 0, 0.3), radius * 0.8, p.DARK_STEEL)
    room.vessel((0, 0, 0.4), (0, 0, top), radius, room.pick((room.scheme.wall, room.scheme.auxiliary)))
    f.pipe(room, [(0, 0, top), (0, 0, room.height_m)], 0.035, p.BLUE, valves=1)
    f.gauge(room, (radius, 0, top - 0.25), radius=0.08)
    f.bolted_cover(room, np.array((radius - 0.02, 0, 0.8)), 1, 0.17, room.scheme.wall)


def tank(room: RoomBuilder, length: float) -> None:
    """A service tank, with its manhole and sight glass."""
    top, paint = room.rng.uniform(1.6, 2.3), room.pick((room.scheme.wall, room.scheme.auxiliary))
    room.box((0, 0, 0), (0.9, length - 0.2, top), paint)
    for y in np.linspace(0.15 - length / 2, length / 2 - 0.15, 3):
        room.box((0.47, y, 0), (0.06, 0.05, top), paint)
    f.bolted_cover(room, np.array((0.45, length / 5, 0.8)), 1, 0.26, paint)
    room.cylinder((0.5, -length / 5, 0.5), (0.5, -length / 5, top - 0.2), 0.02, p.BRASS)
    f.pipe(room, [(0.4, -0.1, 0.45), (0.62, -0.1, 0.45), (0.62, -0.1, -0.1)], 0.035, p.BROWN, valves=1)
    room.site("leak", (0.52, -length / 4, 0), (1, 0, 0), 1.3)


def switchboard(room: RoomBuilder, length: float) -> None:
    count, top = max(1, int((length - 0.1) / 0.7)), room.rng.uniform(1.9, 2.15)
    room.box((0, 0, 0), (0.62, count * 0.7, 0.1), p.BLACK)
    room.box((0, 0, 0.1), (0.66, count * 0.7, top - 0.1), room.scheme.panel)
    room.box((0.75, 0, 0), (0.7, count * 0.7, 0.012), p.BLACK)
    room.cylinder((0.44, -count * 0.35, 1.0), (0.44, count * 0.35, 1.0), 0.018, p.CARDBOARD)
    for y in (np.arange(count) - (count - 1) / 2) * 0.7:
        room.box((0.33, y, 0.13), (0.004, 0.68, top - 0.16), p.BLACK)
        for low, high in ((0.15, 0.78), (0.8, 1.42), (1.44, top - 0.05)):
            room.box((0.34, y, low), (0.03, 0.66, high - low), room.scheme.panel)
        for offset in (-0.2, 0, 0.2):
            room.box((0.36, y + offset, top - 0.33), (0.02, 0.14, 0.14), p.BLACK)
            room.box((0.365, y + offset, top - 0.315), (0.02, 0.11, 0.11), p.WHITE)
            room.ball((0.355, y + offset, top - 0.44), 0.022, room.pick((p.RED, p.GREEN, p.YELLOW)))
        room.box((0.37, y, 1.08), (0.06, 0.26, 0.24), room.pick((p.BLACK, p.DARK_STEEL)))
        for z in np.arange(0.25, 0.5, 0.05):
            room.box((0.355, y, z), (0.01, 0.4, 0.018), p.BLACK)
        room.cylinder((-0.1, y, top), (-0.1, y, room.height_m), 0.05, p.BLACK)
        if y == 0 or room.chance(0.6):
            room.site("cabinet", (0.37, y, room.pick((0.3, 0.8, 1.42))), (1, 0, 0), 0.7)


def double_switchboard(room: RoomBuilder, length: float) -> None:
    for side in (-1, 1):
        with room.at(0.33 * side, 0, 0, np.pi * (side < 0)):
            switchboard(room, length)


def starter_panels(room: RoomBuilder, length: float) -> None:
    """Motor starters on the bulkhead behind them."""
    for y in np.arange(0.35 - length / 2, length / 2 - 0.2, 0.65):
        size = room.rng.uniform(0.4, 0.58)
        _control_box(room, (-0.3, y, 1.1), size)
        for offset in (-0.08, 0, 0.08):
            room.cylinder((-0.36, y + offset, 1.1), (-0.36, y + offset, room.height_m), 0.014, p.BLACK)
        room.site("cabinet", (-0.18, y, 1.15), (1, 0, 0), size)


def stores(room: RoomBuilder, length: float) -> None:
    """Drums and cartons against a bulkhead: fuel for a fire that climbs it."""
    for y in np.arange(0.35 - length / 2, length / 2 - 0.9, 0.65):
        if room.chance(0.5):
            paint = room.pick((p.BLUE, p.RED, p.YELLOW, p.GREEN, p.ORANGE))
            room.cylinder((-0.1, y, 0), (-0.1, y, 0.88), 0.29, paint)
            for z in (0.3, 0.6, 0.88):
                room.ring((-0.1, y, z), (0, 0, 1), 0.285, 0.014, paint)
        else:
            for z in np.arange(room.rng.integers(1, 4)) * 0.38:
                with room.at(-0.1, y, z, room.rng.normal(0, 0.15)):
                    room.box((0, 0, 0), (0.5, 0.5, 0.375), p.CARDBOARD)
    room.box((-0.2, length / 2 - 0.6, 0), (0.3, 0.45, 0.16), p.CARDBOARD)
    for kind in ("wall", "deckhead"):
        room.site(kind, (-0.3, length / 2 - 0.6, 0), (1, 0, 0), 1.3)


def _control_box(room: RoomBuilder, foot: tuple[float, float, float], size: float) -> None:
    x, y, z = foot
    room.box(foot, (0.22, size, size * 1.25), room.scheme.panel)
    room.box((x + 0.11, y, z + size * 0.75), (0.01, size * 0.4, size * 0.25), p.BLACK)
    for offset, paint in ((-0.25, p.GREEN), (0, p.WHITE), (0.25, p.RED)):
        room.ball((x + 0.11, y + offset * size, z + size * 0.45), 0.02, paint)
