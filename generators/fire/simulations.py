"""The simulate stage: particle fires, stored as smooth density grids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from blender_scenes import particles
from blender_scenes.console import quiet
from blender_scenes.scene import KINDS
from curation.dataset import SPLITS
from curation.errors import UserError
from curation.whole import whole
from generators.jobs import store, workers
from generators.settings import SimulateSettings
from generators.stages.plan import digest, stream

_CELLS = 40_000  # in a grid; detail finer than this comes from noise
_MASS_INSIDE = 0.8  # share of the particles' weight that lies inside the surface


@dataclass(frozen=True)
class Density:
    """`frames` (t, x, y, z) of uint8, with the surface at 128, filling the box from `low` to `high`.

    `height` is the median height of the surface's top.
    """

    frames: np.ndarray
    low: np.ndarray
    high: np.ndarray
    height: float

    def at(self, puffs: float) -> np.ndarray:
        """The grid from 0 to 1, after that many puffs. Frames hold whole puffs, so they loop in step."""
        frame, share = divmod(puffs * particles.FRAMES_PER_PUFF, 1)
        before, after = (self.frames[(int(frame) + step) % len(self.frames)] for step in (0, 1))
        return before * np.float32((1 - share) / 255) + after * np.float32(share / 255)


def name_of(kind: str, split: str, variant: int) -> str:
    return f"{kind}-{split}-{variant}"


@lru_cache(maxsize=64)
def load(folder: Path, name: str, gas: str) -> Density:
    """`gas` is flame or smoke."""
    with np.load(folder / f"{name}.npz") as file:
        (low, high), height = file[f"{gas}_box"], float(file[f"{gas}_height"])
        return Density(file[gas], low, high, height)


def count_variants(folder: Path, split: str) -> int:
    return len(list(folder.glob(name_of(KINDS[0], split, 0)[:-1] + "*.npz")))


def require_whole(folder: Path, splits: Iterable[str]) -> int:
    """The number of variants, once every kind has them all in these splits."""
    variants = max(1, *(count_variants(folder, split) for split in SPLITS))
    for kind, split, variant in product(KINDS, splits, range(variants)):
        if not (folder / f"{name_of(kind, split, variant)}.npz").exists():
            raise UserError(f"{folder} is unfinished: run dvc repro")
    return variants


def simulate(
    folder: Path,
    seed: int,
    settings: SimulateSettings,
    code: str,
    pool: workers.Workers,
    splits: tuple[str, ...] = SPLITS,
) -> None:
    """Each split has simulations of its own, so that no flame is in two of them.

    `code` is the fingerprint of `write_simulation`.
    """
    names = [name_of(k, split, n) for k in KINDS for split in splits for n in range(settings.variants)]
    with store.claim(folder, recipe(seed, settings, code)) as drafts:
        store.prune(folder, keep={f"{name}.npz" for name in names})
        missing = [name for name in names if not (folder / f"{name}.npz").exists()]
        work = partial(_simulate_one, folder, drafts, seed, settings)
        workers.run(work, missing, pool, "simulating", recycle=True, shared=drafts)


def recipe(seed: int, settings: SimulateSettings, code: str) -> str:
    return digest(seed, settings, code)


def _simulate_one(folder: Path, drafts: Path, seed: int, settings: SimulateSettings, name: str) -> None:
    with whole(folder / f"{name}.npz", drafts) as path:
        write_simulation(seed, settings, name, path)


def write_simulation(seed: int, settings: SimulateSettings, name: str, path: Path) -> None:
    kind = name.split("-")[0]
    with quiet():
        frames = list(particles.simulate(kind, stream(seed, name), settings.particles, settings.frames))
    ages = [frame[:, 3] for frame in frames]
    oldest = max(age.max() for age in ages)
    weights = {
        "flame": [np.maximum(1 - age, 0) for age in ages],
        "smoke": [(0.15 + age) * (1 - age / oldest) for age in ages],
    }
    arrays: dict[str, np.ndarray] = {}
    for gas, weight in weights.items():
        density = _splat([frame[:, :3] for frame in frames], weight, blur=1.25 if gas == "flame" else 1.6)
        arrays |= {gas: density.frames, f"{gas}_box": np.array([density.low, density.high])}
        arrays[f"{gas}_height"] = np.array(density.height)
    np.savez_compressed(path, allow_pickle=False, **arrays)


def _splat(positions: list[np.ndarray], weights: list[np.ndarray], blur: float) -> Density:
    everywhere = np.concatenate(
        [points[weight > 0.1] for points, weight in zip(positions, weights, strict=True)]
    )
    low, high = np.percentile(everywhere, [0.1, 99.9], axis=0)
    cell = (np.prod(high - low + 0.3) / _CELLS) ** (1 / 3)
    low, high = low - 3 * cell, high + 3 * cell
    shape = np.ceil((high - low) / cell).astype(int)
    box = list(zip(low, high, strict=True))
    grids = np.array(
        [
            gaussian_filter(np.histogramdd(points, shape, box, weights=weight)[0], blur, mode="constant")
            for points, weight in zip(positions, weights, strict=True)
        ]
    )
    values = np.sort(grids[grids > 1e-3])
    surface = values[np.searchsorted(np.cumsum(values), (1 - _MASS_INSIDE) * values.sum())]
    tops = [np.flatnonzero((grid > surface).any((0, 1))).max(initial=0) + 1 for grid in grids]
    height = low[2] + np.median(tops) * (high[2] - low[2]) / shape[2]
    return Density(np.rint(255 * grids / (grids + surface)).astype(np.uint8), low, high, float(height))
