"""Diesel engines. Each machine stands on its origin with its length along y, and marks where it can burn."""

import numpy as np

from blender_scenes.rooms import fittings as f
from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import RoomBuilder


def main_engine(room: RoomBuilder, length: float) -> None:
    scale = min(room.rng.uniform(1.25, 1.6), (room.height_m - 1.0) / 2.2)
    _diesel(room, length - 1.5 * scale, scale)
    rear = (length - 1.5 * scale) / 2
    room.cylinder((0, -rear - 0.35, 0.7 * scale), (0, -rear - 0.1, 0.7 * scale), 0.62 * scale, p.YELLOW)
    room.cylinder((0, -length / 2, 0.7 * scale), (0, -rear, 0.7 * scale), 0.17, p.STEEL)
    edge, deck = -0.55 * scale - 0.62, 0.95 * scale
    f.grating(room, (edge + 0.3, 0, deck), 0.6, 2 * rear)
    f.railing(room, (edge, -rear, deck), (edge, rear - 0.7, deck))
    f.ladder(room, (edge - 0.25, rear - 0.3, 0), (edge, rear - 0.3, deck + 0.6))
    for y in np.linspace(-rear, rear, 4):
        room.box((edge + 0.03, y, 0), (0.06, 0.06, deck), room.scheme.machine)


def generator_set(room: RoomBuilder, length: float) -> None:
    scale = room.rng.uniform(0.8, 0.95)
    block = length - 2.4
    room.box((0, 0, 0), (1.35 * scale, length - 0.2, 0.22), p.DARK_STEEL)
    with room.at(0, 0.45, 0.12):
        _diesel(room, block, scale)
    paint, front = room.pick((room.scheme.machine, room.scheme.auxiliary)), 0.45 - block / 2
    room.cylinder((0, front - 1.45, 0.8), (0, front - 0.25, 0.8), 0.56, paint)
    room.cylinder((0, front - 0.3, 0.8), (0, front, 0.8), 0.42, p.DARK_STEEL)
    room.box((0, front - 0.85, 0.2), (1.0, 0.9, 0.4), paint)
    room.box((0, front - 0.9, 1.25), (0.7, 0.7, 0.4), paint)
    for radius in (0.18, 0.28, 0.38, 0.47):
        room.ring((0, front - 1.45, 0.8), (0, 1, 0), radius, 0.02, p.BLACK)
    for side in (-1, 1):
        for z in np.arange(0.66, 0.98, 0.06):
            room.box((0.55 * side, front - 1.1, z), (0.04, 0.4, 0.025), p.BLACK)
        room.box((0.35 * side, front - 0.9, 1.38), (0.02, 0.2, 0.14), p.YELLOW)
    if room.chance(0.4):
        f.railing(room, (-1.05, -length / 2 + 0.3, 0), (-1.05, length / 2 - 0.8, 0))


def _diesel(room: RoomBuilder, length: float, s: float) -> None:
    """An in-line engine, `s` times the size of one 1.9 m high: fuel pumps to +x, exhaust to -x."""
    paint = room.scheme.machine
    covers = room.pick((paint, p.STEEL, p.CLADDING, room.scheme.auxiliary))
    room.box((0, 0, 0), (1.3 * s, length + 0.1, 0.22 * s), paint)
    room.box((0, 0, 0.2 * s), (1.08 * s, length, 0.72 * s), paint)
    room.box((0, 0, 0.9 * s), (0.78 * s, length - 0.06, 0.45 * s), paint)
    count = max(3, round(length / (0.52 * s)))
    pitch, round_doors = length / count, room.chance(0.6)
    for y in (np.arange(count) + 0.5) * pitch - length / 2:
        with room.at(0, y):
            _cylinder_unit(room, pitch, s, covers, round_doors)
    for z, radius, colour in ((1.0, 0.022, p.BROWN), (1.07, 0.016, p.BRASS), (0.27, 0.035, p.YELLOW)):
        x = (0.6 if z < 0.5 else 0.56) * s
        f.pipe(
            room, [(x, -length / 2, 0), (x, -length / 2, z * s), (x, length / 2, z * s)], radius * s, colour
        )
    f.pipe(room, [(0.3 * s, -length / 2, 1.86 * s), (0.3 * s, length / 2, 1.86 * s)], 0.035 * s, paint)
    f.lagged(room, [(-0.5 * s, 0.1 - length / 2, 1.68 * s), (-0.5 * s, length / 2 + 0.1, 1.68 * s)], 0.19 * s)
    for y in (0.1 - length / 2, length / 2 + 0.1):
        room.ball((-0.5 * s, y, 1.68 * s), 0.19 * s, room.scheme.lagging)
    with room.at(0, length / 2 + 0.33 * s):
        _turbocharger(room, s)
    room.box((0.6 * s, 0.25 - length / 2, 1.15 * s), (0.08, 0.5, 0.32), room.scheme.panel)
    for y in (0.1, 0.25, 0.4):
        f.gauge(room, (0.6 * s + 0.04, y - length / 2, 1.15 * s + 0.18))
    for y in room.rng.uniform(-0.4, 0.4, 2) * length:
        room.site("spray", (0.55 * s, y, 1.15 * s), (room.rng.uniform(0.2, 0.7), -np.sign(y), 0), 1.4)
        room.site("lagging", (-0.5 * s, y, 1.82 * s), (-1, 0, 0), 1.0)
    room.site("leak", (0.66 * s, room.rng.uniform(-0.4, 0.4) * length, 0), (1, 0, 0), 1.2 * s)
    room.site("pool", (0.65 * s + 0.45, room.rng.uniform(-0.5, 0.5) * length, 0), (1, 0, 0), 1.4)


def _cylinder_unit(room: RoomBuilder, pitch: float, s: float, covers: p.Paint, round_doors: bool) -> None:
    paint = room.scheme.machine
    room.cylinder((0, 0, 1.33 * s), (0, 0, 1.6 * s), 0.45 * pitch, paint)
    room.box((0.03 * s, 0, 1.6 * s), (0.5 * s, 0.72 * pitch, 0.2 * s), covers)
    room.cylinder((0, 0, 1.8 * s), (0, 0, 1.85 * s), 0.04 * s, p.BLACK)
    room.tube(
        [(-0.15 * s, 0, 1.48 * s), (-0.48 * s, 0, 1.45 * s), (-0.5 * s, 0, 1.6 * s)], 0.075 * s, p.DARK_STEEL
    )
    room.cylinder((0.46 * s, 0, 0.92 * s), (0.46 * s, 0, 1.22 * s), 0.055 * s, p.DARK_STEEL)
    room.tube([(0.46 * s, 0, 1.2 * s), (0.46 * s, 0, 1.52 * s), (0.15 * s, 0, 1.52 * s)], 0.013 * s, p.STEEL)
    for side in (-1, 1):
        y = 0.27 * pitch * side
        room.cylinder((0.33 * s, y, 1.3 * s), (0.25 * s, y, 1.62 * s), 0.022 * s, p.STEEL)
        room.box((0, pitch / 2, 0.2 * s), (1.16 * s, 0.04, 0.66 * s), paint)
        if round_doors:
            f.bolted_cover(room, np.array((0.54 * s * side, 0, 0.58 * s)), side, 0.36 * pitch, covers)
        else:
            room.box((0.54 * s * side, 0, 0.36 * s), (0.12, 0.7 * pitch, 0.44 * s), covers)
            room.ball((0.56 * s * side, 0, 0.58 * s), 0.08 * s, p.DARK_STEEL)


def _turbocharger(room: RoomBuilder, s: float) -> None:
    """Turbine and compressor scrolls on one shaft, over the charge-air cooler, with the uptake above."""
    z, paint = 1.68 * s, room.scheme.machine
    room.box((0, 0, 0.55 * s), (0.95 * s, 0.62 * s, 0.7 * s), paint)
    room.cylinder((-0.5 * s, 0, z), (0.4 * s, 0, z), 0.17 * s, p.DARK_STEEL)
    room.ring((-0.35 * s, 0, z), (1, 0, 0), 0.2 * s, 0.15 * s, room.scheme.lagging)
    room.ring((0.15 * s, 0, z), (1, 0, 0), 0.22 * s, 0.12 * s, paint)
    room.cylinder((0.15 * s, 0.15 * s, 1.2 * s), (0.15 * s, 0.2 * s, z), 0.11 * s, paint)
    room.cylinder((0.34 * s, 0, z), (0.68 * s, 0, z), 0.29 * s, p.CANVAS)
    f.bolted_cover(room, np.array((0.68 * s, 0, z)), 1, 0.3 * s, paint)
    f.lagged(room, [(-0.35 * s, 0, z), (-0.35 * s, 0, room.height_m + 0.2)], 0.22 * s)
    room.site("lagging", (0, 0, z + 0.2 * s), (0, 1, 0), 0.8)
