"""Everything that is drawn at random for one image, before any pixel is made."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from generators.camera.lens import Lens, draw_lens
from generators.camera.sensor import Faults, Sensor, draw_faults, draw_sensor
from generators.fire import simulations
from generators.fire.fires import Fire, Plume, draw_fire, draw_plume
from generators.scenery.lighting import Lighting, draw_lighting
from generators.scenery.plates import PHOTOGRAPH, Plate
from generators.settings import ComposeSettings
from generators.smoke.haze import Haze, draw_haze
from generators.stages.plan import digest, stream

# Part of every image's id. Raise it when the same draws begin to give other flames or rooms, so that review
# decisions about the old ones lapse.
LOOK = 2
_MORE_FIRES = (0.62, 0.25, 0.13)  # the chances of one, two and three
_STEAM_SHARE = 0.08
_SMALLEST_PX = 5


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
    unseen: tuple[int, ...] = ()  # ignition points whose flames only light the room

    def identity(self, plate: Plate, simulated: Path) -> str:
        """From the view and the fire, not the pixels: it outlives a change of noise or compression."""
        heights = [
            round(simulations.load(simulated, fire.simulation, "flame").height, 4) for fire in self.fires
        ]
        return digest(LOOK, self.name, plate.view, self.fires, heights, self.lens)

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


def draw_shot(plate: Plate, name: str, split: str, variants: int, settings: ComposeSettings) -> Shot:
    """`name` seeds it. Lights, haze, steam and camera are drawn alike with and without a fire."""
    rng, camera, sites = stream(name, "fire"), plate.view.camera, plate.view.sites
    flaming, smoke_roll = rng.random() < settings.fire_share, rng.random()
    candidates = _candidates(plate, split, variants, rng)
    fires = candidates[: 1 + rng.choice(len(_MORE_FIRES), p=_MORE_FIRES)] if flaming else []
    if fires and smoke_roll < settings.smoke_share:
        fires[0] = replace(fires[0], plume=draw_plume(rng, flaming=True))
    if not flaming and candidates and smoke_roll < settings.smoulder_share:
        source = candidates[0].scaled(max(1.0, 0.35 / candidates[0].width_m))
        fires = [replace(source, radiance=0.0, plume=draw_plume(rng, flaming=False))]
    anchor = (
        camera.project(sites[candidates[0].site].heart)[:2] / (camera.width, camera.height)
        if candidates
        else (0.5, 0.5)
    )
    air, spare = stream(name, "air"), [fire for fire in candidates[1:] if _shows(fire, plate)]
    lighting = draw_lighting(plate, settings.lighting, stream(name, "lighting"))
    return Shot(
        name,
        tuple(fires),
        _steam(spare[-1], split, air) if air.random() < _STEAM_SHARE and spare else None,
        draw_haze(air) if air.random() < settings.haze_share else None,
        lighting,
        draw_lens((float(anchor[0]), float(anchor[1])), stream(name, "lens")),
        draw_sensor(stream(name, "sensor")),
        draw_faults(settings.camera, lighting.state != "full", stream(name, "faults")),
    )


def _candidates(plate: Plate, split: str, variants: int, rng: np.random.Generator) -> list[Fire]:
    """A fire for each ignition point, in random order. One that is hidden or a mere speck is drawn again."""
    fires = []
    for number in rng.permutation(len(plate.view.sites)).tolist():
        tries = [draw_fire(number, plate.view.sites[number], split, variants, rng) for _ in range(4)]
        fires.append(next((fire for fire in tries if _shows(fire, plate)), tries[-1]))
    return sorted(fires, key=lambda fire: not _shows(fire, plate))


def _shows(fire: Fire, plate: Plate) -> bool:
    camera, site = plate.view.camera, plate.view.sites[fire.site]
    outward = np.array((np.cos(site.yaw), np.sin(site.yaw), 0)) * (0.8 if fire.kind == "spray" else 0.15)
    middle = site.position + outward * fire.width_m + (0, 0, 0.4 * fire.height_m)
    x, y, depth = camera.project(middle)
    large_enough = fire.height_m * camera.focal_px >= _SMALLEST_PX * depth
    return camera.frames(middle, 0.03) and large_enough and plate.depth[int(y), int(x)] > depth - 0.1


def _steam(at: Fire, split: str, rng: np.random.Generator) -> Fire:
    """A leaking joint: a white jet in the shape of a spray, which vanishes as it spreads.

    Its albedo is over 1 because droplets throw the lamps' light forward, and look brighter than paint.
    """
    width = round(rng.uniform(0.3, 0.8), 3)
    jet = simulations.name_of("spray", split, 0)
    return replace(
        at, kind="spray", simulation=jet, width_m=width, height_m=width, radiance=0.0, plume=Plume(1.8, 5.0)
    )
