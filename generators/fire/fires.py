"""One fire, as plain data: where it is, how large, and how it looks at one moment."""

from dataclasses import dataclass, replace

import numpy as np

from blender_scenes.scene import Site
from generators.fire import physics, simulations
from generators.stages.plan import log_uniform

_SMALLEST_M = 0.06
_THIN_SHARE = 0.18  # dim flames that the room shows through
_BLOWN_SHARE = 0.2  # of the flames that stand free, those that a fan lays over
_HEAT_FLUX_KW_M2 = (350.0, 2200.0)  # from an oily film to deep diesel
_HEIGHT_IN_WIDTHS = {
    "spray": (1.0, 1.8),
    "leak": (1.5, 5.0),
    "cabinet": (1.0, 2.6),
    "lagging": (0.35, 1.6),
    "wall": (1.8, 7.0),
}


@dataclass(frozen=True)
class Plume:
    """Smoke. `opacity` is its optical depth across one width of the fire."""

    albedo: float
    opacity: float


@dataclass(frozen=True)
class Fire:
    """`radiance` is that of the hottest soot, where a lit white wall is about 0.5; 0 means no flame.

    `site` numbers the view's ignition points. `puffs` is the fire's own clock.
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


def draw_fire(number: int, site: Site, split: str, variants: int, rng: np.random.Generator) -> Fire:
    kind = site.kind
    width = log_uniform(rng, min(_SMALLEST_M, site.span_m), site.span_m) ** 0.8 * site.span_m**0.2
    if kind == "deckhead" and rng.random() < 0.75:
        height, width = 1.1 * site.headroom_m, site.headroom_m / 3 * rng.uniform(0.4, 0.9)
    else:
        kind = "wall" if kind == "deckhead" else kind
        if kind == "pool":
            height = physics.flame_height_m(log_uniform(rng, *_HEAT_FLUX_KW_M2) * np.pi * width**2 / 4, width)
        else:
            height = width * log_uniform(rng, *_HEIGHT_IN_WIDTHS[kind])
        fit = min(1.0, 0.9 * site.headroom_m / height)
        width, height = width * fit, height * fit
    free, thin = kind in ("pool", "lagging"), rng.random() < _THIN_SHARE
    wind = 0.7 if rng.random() < _BLOWN_SHARE else 0.1
    draught = rng.normal(0, wind if free else 0.05, 2) * (kind != "deckhead")
    return Fire(
        site=number,
        kind=kind,
        simulation=simulations.name_of(kind, split, int(rng.integers(variants))),
        width_m=round(float(width), 4),
        height_m=round(float(height), 4),
        yaw=round(rng.uniform(0, 2 * np.pi) if kind == "pool" else site.yaw, 4),
        lean=(round(float(draught[0] if free else abs(draught[0])), 4), round(float(draught[1]), 4)),
        puffs=round(rng.uniform(0, 500), 4),
        radiance=round(log_uniform(rng, *((8, 50) if thin else (25, 400))), 3),
        kelvin=round(rng.uniform(1550, 2100)),
        sootiness=round(log_uniform(rng, *((0.25, 1.2) if thin else (0.5, 2.2))), 3),
        raggedness=round(rng.uniform(0.6, 1.9), 3),
        patchiness=round(max(0.0, rng.uniform(-0.5, 1)), 3),
        fuel_seed=int(rng.integers(2**31)),
        plume=None,
    )


def draw_plume(rng: np.random.Generator, flaming: bool) -> Plume:
    """Burning oil gives black smoke; what only smoulders gives white or grey."""
    black = rng.random() < (0.65 if flaming else 0.2)
    albedo = rng.uniform(0.04, 0.25) if black else rng.uniform(0.55, 0.95)
    return Plume(round(albedo, 3), round(log_uniform(rng, 2, 14), 3))
