"""Steam from a leaking joint: a white jet in the shape of a spray fire. It is a nuisance, and has no box."""

from dataclasses import dataclass, replace

import numpy as np

from blender_scenes.scene import Range
from generators.fire.fires import Fire, Plume
from generators.fire.simulations import Simulation

# Its albedo is over 1 because droplets throw the lamps' light forward, and look brighter than paint.
_DROPLETS = Plume(albedo=1.8, opacity=5.0)


@dataclass(frozen=True)
class SteamRanges:
    width_m: Range = (0.3, 0.8)


def draw_steam(at: Fire, split: str, ranges: SteamRanges, rng: np.random.Generator) -> Fire:
    """In the place of a fire that was drawn but not lit."""
    width, jet = round(rng.uniform(*ranges.width_m), 3), Simulation("spray", split, 0)
    return replace(
        at, kind=jet.kind, simulation=jet.name, width_m=width, height_m=width, radiance=0.0, plume=_DROPLETS
    )
