"""Pipework, access and instruments: the small parts that machines and bulkheads share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import RoomBuilder
from blender_scenes.rooms.mesh import Paint, Point


def pipe(
    room: RoomBuilder, corners: Sequence[Point], radius: float, paint: Paint, valves: float = 0.0
) -> None:
    """A pipe run with flanges and colour-code bands; `valves` is the chance of a valve on each leg."""
    room.tube(corners, radius, paint)
    code = room.pick(p.PIPE_CODES)
    for start, end in pairwise(np.array(corners, float)):
        length = float(np.linalg.norm(end - start))
        if length < 6 * radius + 0.15:
            continue
        along = (end - start) / length
        for distance in np.arange(3 * radius + 0.05, length - 3 * radius, room.rng.uniform(1.4, 2.6)):
            joint = start + along * distance
            room.cylinder(joint, joint + along * 0.05, radius * 1.35 + 0.025, paint)
            if distance + 0.6 < length and room.chance(0.4):
                room.cylinder(joint + along * 0.35, joint + along * 0.47, radius * 1.06, code)
        if room.chance(valves):
            valve(room, start + along * length * room.rng.uniform(0.35, 0.6), along, radius, paint)


def lagged(room: RoomBuilder, corners: Sequence[Point], radius: float) -> None:
    """An insulated exhaust or steam pipe, strapped at short intervals."""
    room.tube(corners, radius, room.scheme.lagging)
    for start, end in pairwise(np.array(corners, float)):
        length = float(np.linalg.norm(end - start))
        for share in np.arange(2.2 * radius, length - 2 * radius, 0.45) / length:
            strap = start + (end - start) * share
            room.lathe(strap, end - start, [(0, radius * 1.03), (0.03, radius * 1.03)], p.DARK_STEEL)


def valve(room: RoomBuilder, centre: np.ndarray, along: np.ndarray, radius: float, paint: Paint) -> None:
    stem = np.eye(3)[0 if abs(along[2]) > 0.7 else 2]
    hub, wheel = centre + stem * (radius * 2 + 0.14), room.pick((p.RED, p.RED, p.BLACK, p.BLUE, p.YELLOW))
    size = 0.07 + radius * 0.9
    room.ball(centre, radius * 1.55, paint)
    room.cylinder(centre, centre + stem * (radius * 2 + 0.03), radius * 0.8, paint)
    room.cylinder(centre, hub, 0.014, p.STEEL)
    room.ring(hub, stem, size, 0.014, wheel)
    for spoke in (along, np.cross(along, stem)):
        room.cylinder(hub - spoke * size, hub + spoke * size, 0.009, wheel)


def gauge(room: RoomBuilder, centre: Point, side: float = 1.0, radius: float = 0.06) -> None:
    """A dial facing along x, towards `side`."""
    face = np.add(centre, (0.04 * side, 0, 0))
    angle = room.rng.uniform(0, np.pi)
    room.cylinder(centre, face, radius, p.BLACK)
    room.cylinder(centre, face + np.array((0.003 * side, 0, 0)), radius * 0.82, p.WHITE)
    room.cylinder(
        face, face + np.array((0.005 * side, np.cos(angle), np.sin(angle))) * radius * 0.7, 0.006, p.BLACK
    )


def bolted_cover(room: RoomBuilder, centre: Point, side: float, radius: float, paint: Paint) -> None:
    """A round door or end plate facing along x."""
    out = np.array((0.04 * side, 0, 0))
    room.cylinder(centre, centre + out, radius, paint)
    room.vessel(centre, centre + out, radius * 0.55, paint, dome=0.35)
    for angle in np.linspace(0, 2 * np.pi, 8, endpoint=False):
        bolt = np.add(centre, (0, 0.84 * radius * np.cos(angle), 0.84 * radius * np.sin(angle)))
        room.box(bolt + out, (0.04, 0.028, 0.028), p.DARK_STEEL)


def railing(room: RoomBuilder, start: Point, end: Point) -> None:
    a, b, up = np.array(start, float), np.array(end, float), np.array((0, 0, 1.0))
    room.tube([a, a + up, b + up, b], 0.021, room.scheme.rail)
    room.cylinder(a + up / 2, b + up / 2, 0.015, room.scheme.rail)
    for foot in np.linspace(a, b, int(np.linalg.norm(b - a) / 1.2) + 2)[1:-1]:
        room.cylinder(foot, foot + up, 0.018, room.scheme.rail)


def grating(room: RoomBuilder, centre: Point, width: float, length: float) -> None:
    for x in np.arange(-width / 2, width / 2, 0.06):
        room.box(np.add(centre, (x, 0, 0)), (0.022, length, 0.03), p.STEEL)
    for y in np.linspace(-length / 2, length / 2, int(length / 0.25) + 2):
        room.box(np.add(centre, (0, y, -0.005)), (width, 0.02, 0.03), p.DARK_STEEL)


def ladder(room: RoomBuilder, foot: Point, top: Point) -> None:
    """Rungs run along y."""
    half = np.array((0, 0.22, 0))
    for side in (half, -half):
        room.cylinder(foot + side, top + side, 0.022, room.scheme.rail)
    for rung in np.linspace(foot, top, int((top[2] - foot[2]) / 0.28) + 2)[1:-1]:
        room.cylinder(rung - half, rung + half, 0.015, p.DARK_STEEL)


def cable_tray(room: RoomBuilder, centre: Point, length: float) -> None:
    """A ladder tray along y, with its cables."""
    for x in (-0.2, 0.2):
        room.box(np.add(centre, (x, 0, 0)), (0.02, length, 0.07), p.STEEL)
    for y in np.arange(-length / 2, length / 2, 0.4):
        room.box(np.add(centre, (0, y, 0)), (0.4, 0.04, 0.015), p.STEEL)
    for x in np.linspace(-0.15, 0.15, 6):
        ends = [np.add(centre, (x, y, 0.04)) for y in (-length / 2, length / 2)]
        room.cylinder(ends[0], ends[1], 0.02, room.pick((p.BLACK, p.BLACK, p.DARK_STEEL, p.CANVAS)))


def motor(room: RoomBuilder, start: Point, end: Point, radius: float, paint: Paint) -> None:
    """A finned electric motor, with its fan cowl at `end`."""
    a, b = np.array(start, float), np.array(end, float)
    length = float(np.linalg.norm(b - a))
    fins = [(d, radius * (1.0 if n % 2 else 0.88)) for n, d in enumerate(np.linspace(0, 0.72 * length, 15))]
    room.lathe(a, b - a, [(0, 0), *fins], paint)
    room.vessel(a + (b - a) * 0.75, b, radius * 1.04, paint, dome=0.25)
    room.box((a + b) / 2 + (radius, 0, -0.35 * radius), (radius * 0.6, radius * 0.8, radius * 0.8), paint)
