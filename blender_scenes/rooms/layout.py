"""Lays out a whole room from a seed: hull, rows of machinery, what lines the bulkheads and hangs overhead."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from blender_scenes.rooms import auxiliaries, engines
from blender_scenes.rooms import fittings as f
from blender_scenes.rooms import paints as p
from blender_scenes.rooms.areas import AREAS, Machine
from blender_scenes.rooms.builder import Lamp, RoomBuilder
from blender_scenes.rooms.mesh import Mesh, Paint
from blender_scenes.rooms.nuisances import NUISANCES, Nuisance
from blender_scenes.scene import MAIN_LAMPS, Landmark, Site

_MACHINES = vars(auxiliaries) | vars(engines)
_MARGIN_M = 2.0  # between the rows of machinery and the end bulkheads

Tries = list[tuple[str, Nuisance]]


@dataclass(frozen=True)
class Room:
    meshes: dict[str | None, Mesh]
    lamps: list[Lamp]
    sites: list[Site]
    main_sites: list[Site]  # those on the machinery that names the room
    landmarks: list[Landmark]


def build_room(area: str, rng: np.random.Generator, nuisances: Mapping[str, float] | None = None) -> Room:
    """`nuisances` multiply how many of each it has."""
    plan = AREAS[area]
    room = RoomBuilder(rng, rng.uniform(*plan.height_m))
    rows = int(rng.integers(1, 3)) if plan.pitch_m > 4 else int(rng.integers(2, 4))
    width, length = rows * plan.pitch_m + 3.2, rng.uniform(7.6, 11) + 2 * _MARGIN_M
    centres = (np.arange(rows) - (rows - 1) / 2) * plan.pitch_m
    aisles = (np.arange(rows + 1) - rows / 2) * plan.pitch_m
    _hull(room, width, length)
    for x in centres:
        with room.at(x, 0, 0, np.pi * rng.integers(2)):
            _row(room, plan.row, length - 2 * _MARGIN_M)
    main_sites = list(room.sites)
    for quarter in range(4):
        depth, span = (width, length) if quarter % 2 == 0 else (length, width)
        with room.at(0, 0, 0, quarter * np.pi / 2), room.at(-depth / 2, 0):
            frames = _bulkhead(room, span, plan.along_bulkheads, plan.pipes)
            _bulkhead_nuisances(room, frames, _tries("bulkhead", nuisances or {}))
    _overhead(room, width, length, plan.pipes)
    _lamps(room, aisles, length)
    _aisle_nuisances(room, aisles, length, _tries("aisle", nuisances or {}))
    return Room(room.meshes(), room.lamps, room.sites, main_sites, room.landmarks)


def _row(room: RoomBuilder, machines: tuple[Machine, ...], length: float) -> None:
    chosen: list[Machine] = []
    while fitting := [m for m in machines if m[1] <= length - sum(size for _, size in chosen)]:
        chosen.append(room.pick(fitting))
    gap = (length - sum(size for _, size in chosen)) / (len(chosen) + 1)
    y = gap - length / 2
    for name, size in chosen:
        with room.at(0, y + size / 2):
            _MACHINES[name](room, size)
        y += size + gap


def _hull(room: RoomBuilder, width: float, length: float) -> None:
    """Floor plates with open seams, and the deckhead with its beams."""
    room.box((0, 0, -0.1), (width + 1, length + 1, 0.08), p.BLACK)
    across, along = round(width / 1.1), round(length / 2)
    for x in (np.arange(across) + 0.5) * width / across - width / 2:
        for y in (np.arange(along) + 0.5) * length / along - length / 2:
            floor = room.scheme.floor
            red, green, blue = np.multiply(floor.colour, room.rng.uniform(0.88, 1.12))
            plate = Paint((red, green, blue), floor.roughness, 0.15, floor.wear, floor.tread)
            room.box((x, y, -0.02), (width / across - 0.014, length / along - 0.014, 0.02), plate)
    room.box((0, 0, room.height_m), (width + 1, length + 1, 0.08), room.scheme.wall)
    for y in np.arange(0.4 - length / 2, length / 2, room.rng.uniform(0.8, 1.4)):
        room.box((0, y, room.height_m - 0.16), (width, 0.02, 0.16), room.scheme.wall)
        room.box((0, y, room.height_m - 0.18), (width, 0.12, 0.02), room.scheme.wall)


def _bulkhead(room: RoomBuilder, span: float, lining: tuple[Machine, ...], pipes: bool) -> np.ndarray:
    """Gives the places of its frames."""
    top, wall = room.height_m, room.scheme.wall
    room.box((-0.04, 0, -0.1), (0.08, span + 1, top + 0.2), wall)
    room.box((0, 0, 0), (0.02, span, 0.25), room.scheme.floor)
    spacing = room.rng.uniform(0.7, 1.0)
    frames = np.arange(0.3 - span / 2, span / 2, spacing)
    for y in frames:
        room.box((0.05, y, 0), (0.1, 0.05, top), wall)
    with room.at(0.47, 0):
        _row(room, lining, span - 2.6)
    for z in np.arange(2.35, top - 0.3, 0.27) if pipes else ():
        if room.chance(0.6):
            drop = room.rng.uniform(-0.45, 0.45) * span
            x = room.rng.uniform(0.17, 0.3)
            run = [(x, room.pick((-1, 1)) * span / 2, z), (x, drop, z), (x, drop, 0)]
            f.pipe(room, run, room.rng.uniform(0.025, 0.07), _pipe_paint(room), valves=0.6)
    return frames


def _bulkhead_nuisances(room: RoomBuilder, frames: np.ndarray, tries: Tries) -> None:
    if len(tries) > len(frames):  # each frame takes one, and the last in the table must not always lose
        tries = [tries[number] for number in room.rng.permutation(len(tries))]
    for (name, nuisance), y in zip(tries, room.rng.permutation(frames), strict=False):
        if room.chance(nuisance.share):
            with room.at(0.1, y):
                room.landmark(name, nuisance.build(room))


def _tries(place: str, factors: Mapping[str, float]) -> Tries:
    tries: Tries = []
    for name, nuisance in NUISANCES.items():
        wanted = nuisance.tries * factors.get(name, 1)
        if nuisance.place == place and (count := math.ceil(wanted)):
            tries += [(name, replace(nuisance, share=nuisance.share * (wanted / count)))] * count
    return tries


def _pipe_paint(room: RoomBuilder) -> Paint:
    scheme = room.scheme
    return room.pick(
        p.PIPE_CODES if room.chance(0.25) else (scheme.wall, scheme.wall, scheme.lagging, p.STEEL)
    )


def _overhead(room: RoomBuilder, width: float, length: float, pipes: bool) -> None:
    z, x = room.height_m - 0.32, 0.5 - width / 2
    while x < width / 2 - 0.5:
        roll = room.rng.random()
        if roll < 0.2 or (roll < 0.6 and not pipes):
            f.cable_tray(room, (x, 0, z), length)
        elif roll < 0.3:
            room.box((x, 0, z - 0.15), (0.55, length, 0.3), p.CLADDING)
            for y in np.arange(1 - length / 2, length / 2, 1.5):
                room.box((x, y, z - 0.17), (0.6, 0.04, 0.34), p.STEEL)
        elif pipes:
            for offset in (-0.2, 0, 0.2)[: room.rng.integers(1, 4)]:
                start, turn = room.pick((-1, 1)) * length / 2, room.rng.uniform(-0.4, 0.4) * length
                run = [(x + offset, start, z), (x + offset, -start, z)]
                if room.chance(0.4):
                    low = z - room.rng.uniform(0.15, 0.25)
                    run[1:] = [
                        (x + offset, turn, z),
                        (x + offset, turn + 0.01, low),
                        (np.sign(x) * width / 2, turn, low),
                    ]
                f.pipe(room, run, room.rng.uniform(0.03, 0.085), _pipe_paint(room))
        x += room.rng.uniform(0.65, 1.2)


def _lamps(room: RoomBuilder, aisles: np.ndarray, length: float) -> None:
    z = room.height_m - 0.68
    for number, x in enumerate(aisles):
        for step, y in enumerate(np.linspace(1.6 - length / 2, length / 2 - 1.6, 4)):
            group = MAIN_LAMPS[(number + step // 2) % 2]
            room.box((x, y, z + 0.03), (0.2, 1.3, 0.06), p.WHITE)
            for offset in (-0.05, 0.05):
                room.cylinder(
                    (x + offset, y - 0.6, z),
                    (x + offset, y + 0.6, z),
                    0.028,
                    Paint((1, 1, 1), light_group=group),
                )
                room.cylinder(
                    (x, y + 9 * offset, z + 0.05), (x, y + 9 * offset, room.height_m), 0.01, p.STEEL
                )
            room.lamp(group, (x, y, z - 0.04), 9 * room.height_m, strip=True)
        with room.at(x + 0.3, room.rng.uniform(-0.12, 0.12) * length + room.pick((-1.8, 1.8))):
            _emergency_lamp(room, z)


def _emergency_lamp(room: RoomBuilder, z: float) -> None:
    room.cylinder((0, 0, z), (0, 0, room.height_m), 0.03, p.STEEL)
    room.vessel((0, 0, z - 0.1), (0, 0, z), 0.06, Paint((1, 1, 1), light_group="emergency"), dome=1)
    room.lamp("emergency", (0, 0, z - 0.25), 40)


def _aisle_nuisances(room: RoomBuilder, aisles: np.ndarray, length: float, tries: Tries) -> None:
    """Crew and their gear stand in the aisles, clear of each other and of the ignition points."""
    taken = [site.position[:2] for site in room.sites]
    for name, nuisance in tries:
        spots = [(room.rng.choice(aisles), room.rng.uniform(-0.36, 0.36) * length) for _ in range(6)]
        clear = [spot for spot in spots if np.linalg.norm(np.subtract(taken, spot), axis=1).min() > 1.1]
        if clear and room.chance(nuisance.share):
            taken.append(clear[0])
            with room.at(*clear[0], 0, room.pick((-1, 1)) * np.pi / 2 + room.rng.normal(0, 0.4)):
                room.landmark(name, nuisance.build(room))
