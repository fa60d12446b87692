"""Lays out a whole room from a seed: hull, rows of machinery, what lines the bulkheads and hangs overhead."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from blender_scenes.rooms import auxiliaries as a
from blender_scenes.rooms import engines, nuisances
from blender_scenes.rooms import fittings as f
from blender_scenes.rooms import paints as p
from blender_scenes.rooms.builder import Lamp, Shipyard
from blender_scenes.rooms.mesh import Mesh, Paint
from blender_scenes.scene import MAIN_LAMPS, Landmark, Site

Machine = tuple[Callable[[Shipyard, float], None], float]  # how to build it, and the length that it takes up


@dataclass(frozen=True)
class _Area:
    """`row` is drawn from to fill each row of machinery; rows are `pitch_m` apart."""

    row: tuple[Machine, ...]
    pitch_m: float
    height_m: tuple[float, float]


AREAS = {
    "main-engine": _Area(((engines.main_engine, 7.5),), 4.8, (4.4, 6.0)),
    "generators": _Area(((engines.generator_set, 5.4),), 3.3, (3.3, 4.4)),
    "separators": _Area(((a.purifier, 1.7),) * 5 + ((a.cooler, 2.0),), 2.9, (2.9, 3.6)),
    "boiler": _Area(((a.boiler, 3.0),) * 3 + ((a.pump, 1.5), (a.cooler, 2.2)), 4.2, (3.9, 5.2)),
    "pumps": _Area(((a.pump, 1.6),) * 4 + ((a.cooler, 2.4),), 2.7, (2.9, 3.8)),
    "switchboard": _Area(((a.double_switchboard, 3.0), (a.double_switchboard, 4.4)), 3.6, (2.9, 3.3)),
}
_ALONG_BULKHEADS: tuple[Machine, ...] = (
    (a.tank, 1.8), (a.air_receiver, 1.1), (a.pump, 1.5), (a.cooler, 2.2), (a.switchboard, 1.6),
    (a.starter_panels, 1.6), (a.stores, 2.2), (a.stores, 1.7),
)  # fmt: skip
_BESIDE_SWITCHBOARDS: tuple[Machine, ...] = ((a.switchboard, 3.0), (a.starter_panels, 1.6), (a.stores, 1.7))
_MARGIN_M = 2.0  # between the rows of machinery and the end bulkheads


@dataclass(frozen=True)
class Room:
    meshes: dict[str | None, Mesh]
    lamps: list[Lamp]
    sites: list[Site]
    main_sites: list[Site]  # those on the machinery that names the room
    landmarks: list[Landmark]


def build_room(area: str, rng: np.random.Generator) -> Room:
    plan = AREAS[area]
    yard = Shipyard(rng, rng.uniform(*plan.height_m))
    rows = int(rng.integers(1, 3)) if plan.pitch_m > 4 else int(rng.integers(2, 4))
    width, length = rows * plan.pitch_m + 3.2, rng.uniform(7.6, 11) + 2 * _MARGIN_M
    centres = (np.arange(rows) - (rows - 1) / 2) * plan.pitch_m
    aisles = (np.arange(rows + 1) - rows / 2) * plan.pitch_m
    _hull(yard, width, length)
    for x in centres:
        with yard.at(x, 0, 0, np.pi * rng.integers(2)):
            _row(yard, plan.row, length - 2 * _MARGIN_M)
    main_sites = list(yard.sites)
    lining = _BESIDE_SWITCHBOARDS if area == "switchboard" else _ALONG_BULKHEADS
    for quarter in range(4):
        depth, span = (width, length) if quarter % 2 == 0 else (length, width)
        with yard.at(0, 0, 0, quarter * np.pi / 2), yard.at(-depth / 2, 0):
            _bulkhead(yard, span, lining, pipes=area != "switchboard")
    _overhead(yard, width, length, pipes=area != "switchboard")
    _lamps(yard, aisles, length)
    _people(yard, aisles, length)
    return Room(yard.meshes(), yard.lamps, yard.sites, main_sites, yard.landmarks)


def _row(yard: Shipyard, machines: tuple[Machine, ...], length: float) -> None:
    chosen: list[Machine] = []
    while fitting := [m for m in machines if m[1] <= length - sum(size for _, size in chosen)]:
        chosen.append(yard.pick(fitting))
    gap = (length - sum(size for _, size in chosen)) / (len(chosen) + 1)
    y = gap - length / 2
    for build, size in chosen:
        with yard.at(0, y + size / 2):
            build(yard, size)
        y += size + gap


def _hull(yard: Shipyard, width: float, length: float) -> None:
    """Floor plates with open seams, and the deckhead with its beams."""
    yard.box((0, 0, -0.1), (width + 1, length + 1, 0.08), p.BLACK)
    across, along = round(width / 1.1), round(length / 2)
    for x in (np.arange(across) + 0.5) * width / across - width / 2:
        for y in (np.arange(along) + 0.5) * length / along - length / 2:
            floor = yard.scheme.floor
            red, green, blue = np.multiply(floor.colour, yard.rng.uniform(0.88, 1.12))
            plate = Paint((red, green, blue), floor.roughness, 0.15, floor.wear, floor.tread)
            yard.box((x, y, -0.02), (width / across - 0.014, length / along - 0.014, 0.02), plate)
    yard.box((0, 0, yard.height_m), (width + 1, length + 1, 0.08), yard.scheme.wall)
    for y in np.arange(0.4 - length / 2, length / 2, yard.rng.uniform(0.8, 1.4)):
        yard.box((0, y, yard.height_m - 0.16), (width, 0.02, 0.16), yard.scheme.wall)
        yard.box((0, y, yard.height_m - 0.18), (width, 0.12, 0.02), yard.scheme.wall)


def _bulkhead(yard: Shipyard, span: float, lining: tuple[Machine, ...], pipes: bool) -> None:
    top, wall = yard.height_m, yard.scheme.wall
    yard.box((-0.04, 0, -0.1), (0.08, span + 1, top + 0.2), wall)
    yard.box((0, 0, 0), (0.02, span, 0.25), yard.scheme.floor)
    spacing = yard.rng.uniform(0.7, 1.0)
    frames = np.arange(0.3 - span / 2, span / 2, spacing)
    for y in frames:
        yard.box((0.05, y, 0), (0.1, 0.05, top), wall)
    with yard.at(0.47, 0):
        _row(yard, lining, span - 2.6)
    for z in np.arange(2.35, top - 0.3, 0.27) if pipes else ():
        if yard.chance(0.6):
            drop = yard.rng.uniform(-0.45, 0.45) * span
            x = yard.rng.uniform(0.17, 0.3)
            run = [(x, yard.pick((-1, 1)) * span / 2, z), (x, drop, z), (x, drop, 0)]
            f.pipe(yard, run, yard.rng.uniform(0.025, 0.07), _pipe_paint(yard), valves=0.6)
    hung = (nuisances.sign, nuisances.sign, nuisances.extinguisher, nuisances.alarm_column, nuisances.beacon)
    for build, y in zip(hung, yard.rng.permutation(frames), strict=False):
        if yard.chance(0.6):
            with yard.at(0.1, y):
                build(yard)


def _pipe_paint(yard: Shipyard) -> Paint:
    scheme = yard.scheme
    return yard.pick(
        p.PIPE_CODES if yard.chance(0.25) else (scheme.wall, scheme.wall, scheme.lagging, p.STEEL)
    )


def _overhead(yard: Shipyard, width: float, length: float, pipes: bool) -> None:
    z, x = yard.height_m - 0.32, 0.5 - width / 2
    while x < width / 2 - 0.5:
        roll = yard.rng.random()
        if roll < 0.2 or (roll < 0.6 and not pipes):
            f.cable_tray(yard, (x, 0, z), length)
        elif roll < 0.3:
            yard.box((x, 0, z - 0.15), (0.55, length, 0.3), p.CLADDING)
            for y in np.arange(1 - length / 2, length / 2, 1.5):
                yard.box((x, y, z - 0.17), (0.6, 0.04, 0.34), p.STEEL)
        elif pipes:
            for offset in (-0.2, 0, 0.2)[: yard.rng.integers(1, 4)]:
                start, turn = yard.pick((-1, 1)) * length / 2, yard.rng.uniform(-0.4, 0.4) * length
                run = [(x + offset, start, z), (x + offset, -start, z)]
                if yard.chance(0.4):
                    low = z - yard.rng.uniform(0.15, 0.25)
                    run[1:] = [
                        (x + offset, turn, z),
                        (x + offset, turn + 0.01, low),
                        (np.sign(x) * width / 2, turn, low),
                    ]
                f.pipe(yard, run, yard.rng.uniform(0.03, 0.085), _pipe_paint(yard))
        x += yard.rng.uniform(0.65, 1.2)


def _lamps(yard: Shipyard, aisles: np.ndarray, length: float) -> None:
    z = yard.height_m - 0.68
    for number, x in enumerate(aisles):
        for step, y in enumerate(np.linspace(1.6 - length / 2, length / 2 - 1.6, 4)):
            group = MAIN_LAMPS[(number + step // 2) % 2]
            yard.box((x, y, z + 0.03), (0.2, 1.3, 0.06), p.WHITE)
            for offset in (-0.05, 0.05):
                yard.cylinder(
                    (x + offset, y - 0.6, z),
                    (x + offset, y + 0.6, z),
                    0.028,
                    Paint((1, 1, 1), light_group=group),
                )
                yard.cylinder(
                    (x, y + 9 * offset, z + 0.05), (x, y + 9 * offset, yard.height_m), 0.01, p.STEEL
                )
            yard.lamp(group, (x, y, z - 0.04), 9 * yard.height_m, strip=True)
        with yard.at(x + 0.3, yard.rng.uniform(-0.12, 0.12) * length + yard.pick((-1.8, 1.8))):
            _emergency_lamp(yard, z)


def _emergency_lamp(yard: Shipyard, z: float) -> None:
    yard.cylinder((0, 0, z), (0, 0, yard.height_m), 0.03, p.STEEL)
    yard.vessel((0, 0, z - 0.1), (0, 0, z), 0.06, Paint((1, 1, 1), light_group="emergency"), dome=1)
    yard.lamp("emergency", (0, 0, z - 0.25), 40)


def _people(yard: Shipyard, aisles: np.ndarray, length: float) -> None:
    """Crew and their gear stand in the aisles, clear of each other and of the ignition points."""
    taken = [site.position[:2] for site in yard.sites]
    builders: tuple[Callable[[Shipyard], None], ...] = (
        nuisances.crew,
        nuisances.crew,
        nuisances.hot_work,
        nuisances.work_lamp,
    )
    for build in builders:
        spots = [(yard.rng.choice(aisles), yard.rng.uniform(-0.36, 0.36) * length) for _ in range(6)]
        clear = [spot for spot in spots if np.linalg.norm(np.subtract(taken, spot), axis=1).min() > 1.1]
        if clear and yard.chance(0.7):
            taken.append(clear[0])
            with yard.at(*clear[0], 0, yard.pick((-1, 1)) * np.pi / 2 + yard.rng.normal(0, 0.4)):
                build(yard)
