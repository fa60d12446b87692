"""One fire, as plain data: where it is, how large, and how it looks at one moment.

An image's id digests the repr of its fires, so renaming `Fire`, `Plume` or their fields changes ids.
"""

from dataclasses import dataclass, replace

import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS, FireKind
from blender_scenes.scene import Range, Site
from generators.fire import physics
from generators.fire.simulations import Simulation
from generators.sampling import log_uniform

UNDER_DECKHEAD = 0.9  # the share of the headroom that a flame may fill, unless it spreads there


@dataclass(frozen=True)
class FireRanges:
    """What the fires of an image are drawn from. What differs from kind to kind is in FIRE_KINDS."""

    count_shares: tuple[float, ...] = (0.62, 0.25, 0.13)  # of one, two and three fires
    smallest_width_m: float = 0.06  # the widest is the ignition point's span
    smallest_height_px: float = 5
    heat_flux_kw_m2: Range = (350, 2200)  # log; of a pool, from an oily film to deep diesel
    reaching_share: float = 0.75  # of the fires that can reach the deckhead
    reaching_width_scale: Range = (0.4, 0.9)  # their width, where 1 is a third of the headroom
    blown_share: float = 0.2  # of the flames that stand free, those that a fan lays over
    # Standard deviations of the lean, in metres sideways for each metre up.
    blown_lean_sd: float = 0.7
    free_lean_sd: float = 0.1
    sheltered_lean_sd: float = 0.05
    radiance: Range = (25, 400)  # log
    sootiness: Range = (0.5, 2.2)  # log
    thin_share: float = 0.18  # dim flames that the room shows through
    thin_radiance: Range = (8, 50)  # log
    thin_sootiness: Range = (0.25, 1.2)  # log
    temperature_k: Range = (1550, 2100)
    raggedness: Range = (0.6, 1.9)
    patchiness: Range = (-0.5, 1)  # below 0 counts as 0: even fuel


@dataclass(frozen=True)
class Plume:
    """Smoke. `opacity` is its optical depth across one width of the fire."""

    albedo: float
    opacity: float


@dataclass(frozen=True)
class Fire:
    """`radiance` is that of the hottest soot, where a lit white wall is about 0.5; 0 means no flame.

    `site` numbers the view's ignition points. `puffs` is the fire's own clock, in periods of its puffing.
    `sootiness` scales the flame's opacity, `raggedness` its turbulence and `patchiness` the gaps in its fuel.
    """

    site: int
    kind: str
    simulation: str
    width_m: float
    height_m: float
    yaw: float
    lean: tuple[float, float]
    puffs: float
    radiance: float
    kelvin: float
    sootiness: float
    raggedness: float
    patchiness: float
    fuel_seed: int
    plume: Plume | None

    @property
    def heat_kw(self) -> float:
        """Exact by Heskestad for a pool; for other kinds, that of a pool fire of the same size."""
        return physics.heat_kw(self.height_m, self.width_m)

    def scaled(self, factor: float) -> "Fire":
        return replace(self, width_m=self.width_m * factor, height_m=self.height_m * factor)


def draw_fire(
    number: int, site: Site, split: str, variants: int, ranges: FireRanges, rng: np.random.Generator
) -> Fire:
    """At the view's ignition point of that number, from one of the split's simulations."""
    name, width, height = _draw_size(site, ranges, rng)
    kind, thin = FIRE_KINDS[name], rng.random() < ranges.thin_share
    lean = _draw_lean(kind, ranges, rng)
    return Fire(
        site=number,
        kind=name,
        simulation=Simulation(name, split, int(rng.integers(variants))).name,
        width_m=round(float(width), 4),
        height_m=round(float(height), 4),
        yaw=round(rng.uniform(0, 2 * np.pi) if kind.round_base else site.yaw, 4),
        lean=lean,
        puffs=round(rng.uniform(0, 500), 4),
        radiance=round(log_uniform(rng, *(ranges.thin_radiance if thin else ranges.radiance)), 3),
        kelvin=round(rng.uniform(*ranges.temperature_k)),
        sootiness=round(log_uniform(rng, *(ranges.thin_sootiness if thin else ranges.sootiness)), 3),
        raggedness=round(rng.uniform(*ranges.raggedness), 3),
        patchiness=round(max(0.0, rng.uniform(*ranges.patchiness)), 3),
        fuel_seed=int(rng.integers(2**31)),
        plume=None,
    )


def _draw_size(site: Site, ranges: FireRanges, rng: np.random.Generator) -> tuple[str, float, float]:
    """The kind that it turns out to be, and its width and height in metres."""
    width = log_uniform(rng, min(ranges.smallest_width_m, site.span_m), site.span_m) ** 0.8 * site.span_m**0.2
    if FIRE_KINDS[site.kind].reaches_deckhead and rng.random() < ranges.reaching_share:
        return (
            site.kind,
            site.headroom_m / 3 * rng.uniform(*ranges.reaching_width_scale),
            1.1 * site.headroom_m,
        )
    name = FIRE_KINDS[site.kind].if_short or site.kind
    if height_in_widths := FIRE_KINDS[name].height_in_widths:
        height = width * log_uniform(rng, *height_in_widths)
    else:
        heat_kw = log_uniform(rng, *ranges.heat_flux_kw_m2) * np.pi * width**2 / 4
        height = physics.flame_height_m(heat_kw, width)
    fit = min(1.0, UNDER_DECKHEAD * site.headroom_m / height)
    return name, width * fit, height * fit


def _draw_lean(kind: FireKind, ranges: FireRanges, rng: np.random.Generator) -> tuple[float, float]:
    """Outwards and sideways. A flame on a surface never leans into it."""
    free_sd = ranges.blown_lean_sd if rng.random() < ranges.blown_share else ranges.free_lean_sd
    sd = free_sd if kind.free_standing else ranges.sheltered_lean_sd
    out, aside = rng.normal(0, sd, 2) * (not kind.reaches_deckhead)
    return round(float(out if kind.free_standing else abs(out)), 4), round(float(aside), 4)
