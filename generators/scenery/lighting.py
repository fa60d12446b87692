"""The state of a room's lights in one image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import MAIN_LAMPS, Gains, Range, as_vector
from generators.fire import physics
from generators.sampling import log_uniform
from generators.scenery.plates import Plate
from generators.settings import ComposeSettings

_SODIUM = np.array((1.9, 0.75, 0.06))
_ARC = np.array((0.6, 0.8, 1.3))
_GRINDING = np.array((0.3, 0.13, 0.03))
_STRAY = 0.012  # no room is quite dark: light leaks in from doors and instruments


@dataclass(frozen=True)
class LightingRanges:
    """A gain of 1 is a lamp as it was traced. How often each state is drawn is a setting."""

    main_temperature_k: Range = (3300, 6800)
    full_gain: Range = (0.7, 1)  # of the second bank of lamps, when all are on
    partial_gain: Range = (0.25, 0.9)  # of the one bank that is on
    partial_emergency_share: float = 0.3  # of partly lit rooms, those with emergency lamps on too
    emergency_gain: Range = (0.3, 1.2)  # log
    emergency_temperature_k: Range = (2400, 4500)
    nuisance_on_share: float = 0.55  # of the nuisances' lamps that are in view
    nuisance_gain: Range = (0.4, 1.8)  # log
    nuisance_temperature_k: Range = (2300, 5000)  # of the white ones
    hot_work_on_share: float = 0.75
    hot_work_gain: Range = (0.5, 3)  # log
    beacon_hz: Range = (1, 2.5)


@dataclass(frozen=True)
class Lighting:
    """`nuisances` are those in view and switched on. A beacon turns at `beacon_hz` from `beacon_turn`."""

    state: str
    gains: Gains
    nuisances: tuple[str, ...]
    beacon_turn: float = 0.0
    beacon_hz: float = 1.5


def draw_lighting(
    plate: Plate,
    settings: ComposeSettings,
    ranges: LightingRanges,
    rng: np.random.Generator,
    insist: tuple[str, ...] = (),
) -> Lighting:
    """Drawn without knowing whether there is a fire, so that it cannot give one away.

    Nuisances named in `insist` are on whenever they are in view.
    """
    weights = np.array(list(settings.lighting.values()))
    state = str(rng.choice(list(settings.lighting), p=weights / weights.sum()))
    sodium = state != "blackout" and rng.random() < settings.sodium_share
    gains = _room_lamps(plate, state, sodium, ranges, rng)
    in_view = {mark.name for mark in plate.view.landmarks}
    shown = (in_view - LIGHTS.keys()) | ({"sodium-lamp"} if sodium else set())
    for name, group, gain in _nuisance_lights(in_view, insist, settings.welding_share, ranges, rng):
        shown.add(name)
        gains[group] = gain
    present = {
        str(group): as_vector(gain)
        for group, gain in gains.items()
        if group in plate.lamps or group in plate.glows
    }
    turn, hertz = round(rng.random(), 4), round(rng.uniform(*ranges.beacon_hz), 3)
    return Lighting(state, present, tuple(sorted(shown)), turn, hertz)


def _room_lamps(
    plate: Plate, state: str, sodium: bool, ranges: LightingRanges, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The RGB gains of the main and emergency lamps."""

    def draw_colour(temperature_k: Range) -> np.ndarray:
        return _SODIUM if sodium else physics.lamp_colour(rng.uniform(*temperature_k))

    colour = draw_colour(ranges.main_temperature_k)
    full, partial = rng.uniform(*ranges.full_gain), rng.uniform(*ranges.partial_gain)
    levels = {"full": (1, full), "partial": (partial, _STRAY)}.get(state, (_STRAY, _STRAY))
    gains = {group: level * colour for group, level in zip(rng.permutation(MAIN_LAMPS), levels, strict=True)}
    if state == "emergency" or (state == "partial" and rng.random() < ranges.partial_emergency_share):
        level = log_uniform(rng, *ranges.emergency_gain)
        gains["emergency"] = level * draw_colour(ranges.emergency_temperature_k)
        if "emergency" not in plate.glows:
            gains[MAIN_LAMPS[0]] = 0.12 * gains["emergency"]
    return gains


def _nuisance_lights(
    in_view: set[str],
    insist: tuple[str, ...],
    welding_share: float,
    ranges: LightingRanges,
    rng: np.random.Generator,
) -> Iterator[tuple[str, str, np.ndarray]]:
    """For each that is on: its name in the image's attributes, its light group and its RGB gain."""
    lights = {name: light for name, light in LIGHTS.items() if name in in_view}
    for name, light in lights.items():
        if light.behaviour != "arc" and (rng.random() < ranges.nuisance_on_share or name in insist):
            tint = (
                physics.lamp_colour(rng.uniform(*ranges.nuisance_temperature_k))
                if light.white
                else np.ones(3)
            )
            yield name, light.group, log_uniform(rng, *ranges.nuisance_gain) * tint
    for name, light in lights.items():
        if light.behaviour == "arc" and (rng.random() < ranges.hot_work_on_share or name in insist):
            work, colour = ("welding", _ARC) if rng.random() < welding_share else ("grinding", _GRINDING)
            yield work, light.group, log_uniform(rng, *ranges.hot_work_gain) * colour
