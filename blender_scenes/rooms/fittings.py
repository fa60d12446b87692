"""Pipework, access and instruments: the small parts that machines and bulkheads share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import Shipyard
from blender_scenes.rooms.mesh import Paint, Point


def pipe(yard: Shipyard, corners: Sequence[Point], radius: float, paint: Paint, valves: float = 0.0) -> None:
    """A pipe run with flanges and colour-code bands; `valves` is the chance of a valve on each leg."""
    yard.tube(corners, radius, paint)
    code = yard.pick(p.PIPE_CODES)
    for start, end in pairwise(np.array(corners, float)):
        length = float(np.linalg.norm(end - start))
        if length < 6 * radius + 0.15:
            continue
        along = (end - start) / length
        for distance in np.arange(3 * radius + 0.05, length - 3 * radius, yard.rng.uniform(1.4, 2.6)):
            joint = start + along * distance
            yard.cylinder(joint, joint + along * 0.05, radius * 1.35 + 0.025, paint)
            if distance + 0.6 < length and yard.chance(0.4):
                yard.cylinder(joint + along * 0.35, joint + along * 0.47, radius * 1.06, code)
        if yard.chance(valves):
            valve(yard, start + along * length * yard.rng.uniform(0.35, 0.6), along, radius, paint)


def lagged(yard: Shipyard, corners: Sequence[Point], radius: float) -> None:
    """An insulated exhaust or steam pipe, strapped at short intervals."""
    yard.tube(corners, radius, yard.scheme.lagging)
    for start, end in pairwise(np.array(corners, float)):
        length = float(np.linalg.norm(end - start))
        for share in np.arange(2.2 * radius, length - 2 * radius, 0.45) / length:
            strap = start + (end - start) * share
            yard.lathe(strap, end - start, [(0, radius * 1.03), (0.03, radius * 1.03)], p.DARK_STEEL)


def valve(yard: Shipyard, centre: np.ndarray, along: np.ndarray, radius: float, paint: Paint) -> None:
    stem = np.eye(3)[0 if abs(along[2]) > 0.7 else 2]
    hub, wheel = centre + stem * (radius * 2 + 0.14), yard.pick((p.RED, p.RED, p.BLACK, p.BLUE, p.YELLOW))
    size = 0.07 + radius * 0.9
    yard.ball(centre, radius * 1.55, paint)
    yard.cylinder(centre, centre + stem * (radius * 2 + 0.03), radius * 0.8, paint)
    yard.cylinder(centre, hub, 0.014, p.STEEL)
    yard.ring(hub, stem, size, 0.014, wheel)
    for spoke in (along, np.cross(along, stem)):
        yard.cylinder(hub - spoke * size, hub + spoke * size, 0.009, wheel)


def gauge(yard: Shipyard, centre: Point, side: float = 1.0, radius: float = 0.06) -> None:
    """A dial facing along x, towards `side`."""
    face = np.add(centre, (0.04 * side, 0, 0))
    angle = yard.rng.uniform(0, np.pi)
    yard.cylinder(centre, face, radius, p.BLACK)
    yard.cylinder(centre, face + np.array((0.003 * side, 0, 0)), radius * 0.82, p.WHITE)
    yard.cylinder(
        face, face + np.array((0.005 * side, np.cos(angle), np.sin(angle))) * radius * 0.7, 0.006, p.BLACK
    )


def bolted_cover(yard: Shipyard, centre: Point, side: float, radius: float, paint: Paint) -> None:
    """A round door or end plate facing along x."""
    out = np.array((0.04 * side, 0, 0))
    yard.cylinder(centre, centre + out, radius, paint)
    yard.vessel(centre, centre + out, radius * 0.55, paint, dome=0.35)
    for angle in np.linspace(0, 2 * np.pi, 8, endpoint=False):
        bolt = np.add(centre, (0, 0.84 * radius * np.cos(angle), 0.84 * radius * np.sin(angle)))
        yard.box(bolt + out, (0.04, 0.028, 0.028), p.DARK_STEEL)


def railing(yard: Shipyard, start: Point, end: Point) -> None:
    a, b, up = np.array(start, float), np.array(end, float), np.array((0, 0, 1.0))
    yard.tube([a, a + up, b + up, b], 0.021, yard.scheme.rail)
    yard.cylinder(a + up / 2, b + up / 2, 0.015, yard.scheme.rail)
    for foot in np.linspace(a, b, int(np.linalg.norm(b - a) / 1.2) + 2)[1:-1]:
        yard.cylinder(foot, foot + up, 0.018, yard.scheme.rail)


def grating(yard: Shipyard, centre: Point, width: float, length: float) -> None:
    for x in np.arange(-width / 2, width / 2, 0.06):
        yard.box(np.add(centre, (x, 0, 0)), (0.022, length, 0.03), p.STEEL)
    for y in np.linspace(-length / 2, length / 2, int(length / 0.25) + 2):
        yard.box(np.add(centre, (0, y, -0.005)), (width, 0.02, 0.03), p.DARK_STEEL)


def ladder(yard: Shipyard, foot: Point, top: Point) -> None:
    """Rungs run along y."""
    half = np.array((0, 0.22, 0))
    for side in (half, -half):
        yard.cylinder(foot + side, top + side, 0.022, yard.scheme.rail)
    for rung in np.linspace(foot, top, int((top[2] - foot[2]) / 0.28) + 2)[1:-1]:
        yard.cylinder(rung - half, rung + half, 0.015, p.DARK_STEEL)


def cable_tray(yard: Shipyard, centre: Point, length: float) -> None:
    """A ladder tray along y, with its cables."""
    for x in (-0.2, 0.2):
        yard.box(np.add(centre, (x, 0, 0)), (0.02, length, 0.07), p.STEEL)
    for y in np.arange(-length / 2, length / 2, 0.4):
        yard.box(np.add(centre, (0, y, 0)), (0.4, 0.04, 0.015), p.STEEL)
    for x in np.linspace(-0.15, 0.15, 6):
        ends = [np.add(centre, (x, y, 0.04)) for y in (-length / 2, length / 2)]
        yard.cylinder(ends[0], ends[1], 0.02, yard.pick((p.BLACK, p.BLACK, p.DARK_STEEL, p.CANVAS)))


def motor(yard: Shipyard, start: Point, end: Point, radius: float, paint: Paint) -> None:
    """A finned electric motor, with its fan cowl at `end`."""
    a, b = np.array(start, float), np.array(end, float)
    length = float(np.linalg.norm(b - a))
    fins = [(d, radius * (1.0 if n % 2 else 0.88)) for n, d in enumerate(np.linspace(0, 0.72 * length, 15))]
    yard.lathe(a, b - a, [(0, 0), *fins], paint)
    yard.vessel(a + (b - a) * 0.75, b, radius * 1.04, paint, dome=0.25)
    yard.box((a + b) / 2 + (radius, 0, -0.35 * radius), (radius * 0.6, radius * 0.8, radius * 0.8), paint)
