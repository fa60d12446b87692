"""Particle simulations of each kind of fire, stored as density grids of flame and of smoke."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from blender_scenes import particles
from blender_scenes.console import quiet
from blender_scenes.fire_kinds import FIRE_KINDS
from curation.dataset import SPLITS
from generators.sampling import stream
from generators.settings import SimulateSettings
from generators.volumes.density import Density, splat
from stokehold_core.errors import UserError


@dataclass(frozen=True)
class Simulation:
    """Each split has simulations of its own, so that no flame is in two of them."""

    kind: str
    split: str
    variant: int

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.split}-{self.variant}"

    @property
    def file(self) -> str:
        return f"{self.name}.npz"


def planned(splits: Iterable[str], variants: int) -> list[Simulation]:
    return [Simulation(*each) for each in product(FIRE_KINDS, splits, range(variants))]


@lru_cache(maxsize=64)
def load(folder: Path, name: str, gas: str) -> Density:
    """`gas` is flame or smoke."""
    with np.load(folder / f"{name}.npz") as file:
        (low, high), height = file[f"{gas}_box"], float(file[f"{gas}_height"])
        return Density(file[gas], low, high, height)


def count_variants(folder: Path, split: str) -> int:
    first = Simulation(next(iter(FIRE_KINDS)), split, 0).name.removesuffix("0")
    return sum(path.stem.removeprefix(first).isdecimal() for path in folder.glob(f"{first}*.npz"))


def require_complete(folder: Path, splits: Iterable[str]) -> int:
    """The number of variants, once every kind has them all in these splits."""
    variants = max(1, *(count_variants(folder, split) for split in SPLITS))
    if not all((folder / each.file).exists() for each in planned(splits, variants)):
        raise UserError(f"{folder} is unfinished: run dvc repro")
    return variants


def write_simulation(seed: int, settings: SimulateSettings, simulation: Simulation, path: Path) -> None:
    kind, rng = FIRE_KINDS[simulation.kind], stream(seed, simulation.name)
    with quiet():
        frames = list(particles.simulate(kind, rng, settings.particles, settings.frames))
    ages = [frame[:, 3] for frame in frames]
    oldest = max(age.max() for age in ages)
    weights = {
        "flame": [np.maximum(1 - age, 0) for age in ages],
        "smoke": [(0.15 + age) * (1 - age / oldest) for age in ages],
    }
    arrays: dict[str, np.ndarray] = {}
    for gas, weight in weights.items():
        density = splat([frame[:, :3] for frame in frames], weight, blur=1.25 if gas == "flame" else 1.6)
        arrays |= {gas: density.frames, f"{gas}_box": np.array([density.low, density.high])}
        arrays[f"{gas}_height"] = np.array(density.height)
    np.savez_compressed(path, allow_pickle=False, **arrays)
