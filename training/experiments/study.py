"""What synthetic images are worth: one model, trained for equal steps on different fire images."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from curation.dataset import Record
from curation.splits.balance import originals
from stokehold_core.errors import UserError
from training.data.ground_truth import fully_boxed
from training.experiments.runs import Row, Setup
from training.settings import YoloSettings
from training.stages import in_split

FEW = 100
MODEL = YoloSettings(
    backbone="mobilenet",
    neck="light",
    weights="imagenet",
    frozen=1,
    size=352,
    crop=0.63,
    stretch=1.8,
    steps=500,
    learning_rate=0.004,
    redraws=1,
)
_NO_FIRE_SHARE = 0.15  # of what every arm sees: the same real no-fire images
_VALIDATION_IMAGES = 300


@dataclass(frozen=True)
class Arm:
    """`real` is none, few or all of the real fire images; `real_share` their share beside synthetic."""

    title: str
    real: str
    backgrounds: tuple[str, ...]
    real_share: float = 0.0


_BOTH = ("room", "photograph")
ARMS = {
    "real": Arm("Real only", "all", (), 1.0),
    "synthetic": Arm("Synthetic only", "none", _BOTH),
    "both": Arm("Real and synthetic", "all", _BOTH, 0.35),
    "few": Arm(f"{FEW} real", "few", (), 1.0),
    "few-synthetic": Arm(f"{FEW} real and synthetic", "few", _BOTH, 0.15),
    "rooms": Arm("Synthetic: rendered rooms", "none", ("room",)),
    "photographs": Arm("Synthetic: fires in photographs", "none", ("photograph",)),
}


def named_arms(names: str | None) -> list[str]:
    """From a list such as "real,both". No list means all of them."""
    arms = list(dict.fromkeys(name.strip().lower() for name in names.split(","))) if names else list(ARMS)
    if unknown := [arm for arm in arms if arm not in ARMS]:
        raise UserError(f"There is no arm named {unknown[0]!r}; there are: {', '.join(ARMS)}")
    return arms


def training_set(records: Sequence[Record], arm: Arm, seed: int) -> list[Record]:
    """An arm's training images. Scarce kinds are listed several times, to make up their shares."""
    usable = [record for record in in_split(originals(records), "train") if fully_boxed(record, "fire")]
    no_fire = [record for record in usable if not record.synthetic and not record.shows("fire")]
    fires = [record for record in usable if not record.synthetic and record.shows("fire")]
    synthetic = [r for r in usable if r.synthetic and r.attributes["background"] in arm.backgrounds]
    if arm.real == "few":
        fires = [fires[index] for index in np.random.default_rng(seed).permutation(len(fires))[:FEW]]
    if (arm.real != "none" and not fires) or (arm.backgrounds and not synthetic):
        return []
    rest = 1 - _NO_FIRE_SHARE
    parts = [
        (no_fire, _NO_FIRE_SHARE),
        (fires, rest * arm.real_share),
        (synthetic, rest * (1 - arm.real_share)),
    ]
    parts = [(part, share) for part, share in parts if part and share]
    total = max(len(part) / share for part, share in parts)
    return [part[n % len(part)] for part, share in parts for n in range(round(total * share))]


def run(setup: Setup, arms: Sequence[str], seeds: int, jobs: int) -> list[Row]:
    """A row for each arm, seed and real test source with fire. An arm without its images is left out."""
    real = [record for record in in_split(setup.records, "test") if not record.synthetic]
    if not any(record.shows("fire") for record in real):
        raise UserError("The study scores on real fires, and the test split has none: `stokehold add` some")
    runs = [
        (arm, seed) for seed in range(seeds) for arm in arms if training_set(setup.records, ARMS[arm], seed)
    ]
    if not runs:
        raise UserError(f"The training split has no images for {' or '.join(arms)}")
    work = partial(_run_one, setup, real)
    if jobs == 1:
        return [row for rows in map(work, runs) for row in rows]
    threads = max(1, torch.get_num_threads() // jobs)
    with ProcessPoolExecutor(
        jobs, multiprocessing.get_context("spawn"), torch.set_num_threads, (threads,)
    ) as pool:
        return [row for rows in pool.map(work, runs) for row in rows]


def _run_one(setup: Setup, test: list[Record], run: tuple[str, int]) -> list[Row]:
    arm, seed = run
    validation = [record for record in in_split(setup.records, "val") if fully_boxed(record, "fire")]
    validation = validation[:: max(1, len(validation) // _VALIDATION_IMAGES)]
    splits = training_set(setup.records, ARMS[arm], seed), validation, test
    # With one validation, the last weights are kept: no arm's checkpoint is chosen on images that it lacks.
    changes = {"seed": seed, "validations": 1, "epochs": None}
    rows = setup.run(
        f"{arm}, seed {seed}", changes, splits, partial(setup.scores, test=test, arm=arm, seed=seed)
    )
    burning = {record.source for record in test if record.shows("fire")}
    return [row for row in rows if row["source"] in burning]
