"""Everything that is drawn at random for one image, before any pixel is made."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from generators.camera.lens import Lens, LensRanges, draw_lens
from generators.camera.sensor import FaultRanges, Faults, Sensor, SensorRanges, draw_faults, draw_sensor
from generators.fire import simulations
from generators.fire.fires import Fire, FireRanges
from generators.render.ignition import Ignition
from generators.sampling import digest, stream
from generators.scenery.lighting import Lighting, LightingRanges, draw_lighting
from generators.scenery.plates import PHOTOGRAPH, Plate
from generators.settings import ComposeSettings
from generators.smoke.haze import Haze, HazeRanges, draw_haze
from generators.smoke.plume import PlumeRanges, draw_plume
from generators.smoke.steam import SteamRanges, draw_steam

# Part of every image's id. Raise it when the same draws begin to give other flames or rooms, so that review
# decisions about the old ones lapse.
ID_VERSION = 2


@dataclass(frozen=True)
class ShotRanges:
    """All that a shot is drawn from, besides its settings."""

    fire: FireRanges = field(default_factory=FireRanges)
    plume: PlumeRanges = field(default_factory=PlumeRanges)
    steam: SteamRanges = field(default_factory=SteamRanges)
    haze: HazeRanges = field(default_factory=HazeRanges)
    lighting: LightingRanges = field(default_factory=LightingRanges)
    lens: LensRanges = field(default_factory=LensRanges)
    sensor: SensorRanges = field(default_factory=SensorRanges)
    faults: FaultRanges = field(default_factory=FaultRanges)


RANGES = ShotRanges()


@dataclass(frozen=True)
class Shot:
    name: str
    fires: tuple[Fire, ...]
    steam: Fire | None
    haze: Haze | None
    lighting: Lighting
    lens: Lens
    sensor: Sensor
    faults: Faults
    glow_only: tuple[int, ...] = ()  # ignition points whose flames only light the room

    def identity(self, plate: Plate, simulated: Path) -> str:
        """From the view and the fire, not the pixels: it outlives a change of noise or compression."""
        heights = [
            round(simulations.load(simulated, fire.simulation, "flame").height, 4) for fire in self.fires
        ]
        return digest(ID_VERSION, self.name, plate.view, self.fires, heights, self.lens)

    def describe(self, plate: Plate) -> dict[str, Any]:
        return {
            "background": "photograph" if plate.area == PHOTOGRAPH else "room",
            "area": plate.area,
            "lighting": self.lighting.state,
            "nuisances": [*self.lighting.nuisances, *(["steam"] if self.steam else [])],
            "haze": bool(self.haze),
            "monochrome": self.faults.monochrome,
            "fires_lit": sum(bool(fire.radiance) for fire in self.fires),
        }


def draw_shot(
    plate: Plate, name: str, split: str, variants: int, settings: ComposeSettings, ranges: ShotRanges = RANGES
) -> Shot:
    """`name` seeds it. Lights, haze, steam and camera are drawn alike with and without a fire."""
    lens = draw_lens(settings.camera, ranges.lens, stream(name, "lens"))
    choice = Ignition(plate, split, variants, ranges.fire, settings.flame_size, lens.zoom * lens.squeeze)
    fires, candidates = _draw_fires(choice, settings, ranges, stream(name, "fire"))
    air = stream(name, "air")
    spare = [fire for fire in candidates[1:] if choice.shows(fire)]
    steaming = air.random() < settings.steam_share and spare
    steam = draw_steam(spare[-1], split, ranges.steam, air) if steaming else None
    haze = draw_haze(ranges.haze, air) if air.random() < settings.haze_share else None
    lighting = draw_lighting(plate, settings, ranges.lighting, stream(name, "lighting"))
    return Shot(
        name,
        fires,
        steam,
        haze,
        lighting,
        lens.about(*_anchor(plate, candidates)),
        draw_sensor(settings.camera, ranges.sensor, stream(name, "sensor")),
        draw_faults(settings.camera, lighting.state != "full", ranges.faults, stream(name, "faults")),
    )


def _draw_fires(
    choice: Ignition, settings: ComposeSettings, ranges: ShotRanges, rng: np.random.Generator
) -> tuple[tuple[Fire, ...], list[Fire]]:
    """Those that burn or smoulder, and the candidates that they were taken from."""
    flaming, smoke_roll = rng.random() < settings.fire_share, rng.random()
    candidates, shares = choice.candidates(rng), ranges.fire.count_shares
    fires = choice.lit(candidates, 1 + rng.choice(len(shares), p=shares), rng) if flaming else []
    if fires and smoke_roll < settings.smoke_share:
        fires[0] = replace(fires[0], plume=draw_plume(settings.black_smoke_share, ranges.plume, rng))
    if not flaming and candidates and smoke_roll < settings.smoulder_share:
        source = candidates[0].scaled(max(1.0, ranges.plume.smallest_smoulder_m / candidates[0].width_m))
        fires = [
            replace(source, radiance=0.0, plume=draw_plume(settings.black_smoulder_share, ranges.plume, rng))
        ]
    return tuple(fires), candidates


def _anchor(plate: Plate, candidates: list[Fire]) -> tuple[float, float]:
    """What the lens zooms about, in shares of the frame: the first fire's place, whether or not it is lit."""
    if not candidates:
        return 0.5, 0.5
    camera = plate.view.camera
    x, y, _ = camera.project(plate.view.sites[candidates[0].site].flame_centre)
    return float(x / camera.width), float(y / camera.height)
