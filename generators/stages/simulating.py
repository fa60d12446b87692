"""The simulate stage: particle simulations of each kind of fire, for each split."""

from functools import partial
from pathlib import Path

from curation.dataset import SPLITS
from generators.fire import simulations
from generators.fire.simulations import Simulation
from generators.jobs import store, workers
from generators.sampling import digest
from generators.settings import SimulateSettings
from stokehold_core.atomic import atomic_write


def simulate(
    folder: Path,
    seed: int,
    settings: SimulateSettings,
    code: str,
    pool: workers.Workers,
    splits: tuple[str, ...] = SPLITS,
) -> None:
    """`code` is the fingerprint of `write_simulation`."""
    planned = simulations.planned(splits, settings.variants)
    with store.claim(folder, recipe(seed, settings, code)) as drafts:
        store.prune(folder, keep={each.file for each in planned})
        missing = [each for each in planned if not (folder / each.file).exists()]
        work = partial(_simulate_one, folder, drafts, seed, settings)
        workers.run(work, missing, pool, "simulating", recycle=True, shared=drafts)


def recipe(seed: int, settings: SimulateSettings, code: str) -> str:
    return digest(seed, settings, code)


def _simulate_one(
    folder: Path, drafts: Path, seed: int, settings: SimulateSettings, simulation: Simulation
) -> None:
    with atomic_write(folder / simulation.file, drafts) as path:
        simulations.write_simulation(seed, settings, simulation, path)
