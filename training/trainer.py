"""The one trainer: from lists of records and a model's settings to a trained model."""

import copy
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from tqdm import tqdm

from curation.dataset import Record
from curation.settings import AugmentSettings
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import fingerprint
from training.checkpoints import load_checkpoint, save_checkpoint, start_again
from training.cuda_graphs import GraphedStep
from training.data.batches import Batch, draw
from training.data.image_cache import CacheSchedule
from training.device import (
    describe,
    from_first_process,
    mixed_precision,
    pick_device,
    precision,
    rank_and_world,
    tune_process,
)
from training.digests import dataset_version, library_versions
from training.inference.torch_runner import TorchRunner
from training.models.description import Description
from training.models.network import Network, channels_last
from training.models.trained import Model, stored_weights
from training.optimizers import WeightAverage, make_optimizers, rate_factor
from training.settings import ModelSettings

CHECKPOINT_EVERY_S = 60.0
MAX_GRADIENT_NORM = 10.0
LOG_ROWS = 100

Row = dict[str, float]


class Trained(NamedTuple):
    model: Model
    summary: dict[str, Any]  # how the run went, with its curves under "history"


@dataclass
class Progress:
    """All that a checkpoint holds besides the learner."""

    pretrained: bool
    step: int = 0
    seconds: float = 0.0  # in training steps and their data loading; validation is left out
    history: list[Row] = field(default_factory=list)
    best_merit: float = -math.inf
    best_step: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    validations_since_best: int = 0


class Learner:
    """A network on its device, with its optimizers and its moving average."""

    def __init__(self, network: Network, steps: int, device: torch.device, pretrained: bool = False) -> None:
        tune_process()
        self.settings, self.steps, self.device = network.settings, steps, device
        self.network = channels_last(network, device).train()
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                # The running statistics must forget their starting values, however short the run.
                module.momentum = max(module.momentum or 0, min(1.0, 20 / steps))
        self.optimizers = make_optimizers(network, self.settings, pretrained)
        self.average = WeightAverage(network, steps)
        self.terms: list[str] = []
        alone = rank_and_world()[1] == 1
        self._forward = network if alone else nn.parallel.DistributedDataParallel(network)
        self._step = GraphedStep(self._descend) if alone and device.type == "cuda" else self._descend

    def learn(self, batch: Batch, step: int) -> Tensor:
        """Take one step. Returns the loss's terms, in the order of `terms`, without waiting for a GPU."""
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"].fill_(group["share"] * self.rate(step))
        losses = self._step(batch)
        self.average.update(step)
        return losses

    def rate(self, step: int) -> float:
        return self.settings.learning_rate * rate_factor(step, self.steps)

    def parts(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self.network, self.average.network, *self.optimizers]

    def _descend(self, batch: Batch) -> Tensor:
        self.network.zero_grad()
        with mixed_precision(self.device):
            raw = self._forward(batch.images)
        terms = self.network.loss(raw, batch)
        self.terms = list(terms)
        losses = torch.stack(list(terms.values()))
        losses.sum().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        for optimizer in self.optimizers:
            optimizer.step()
        return losses.detach()


def train(
    records: Sequence[Record],
    validation: Sequence[Record],
    settings: ModelSettings,
    augment: AugmentSettings | None = None,
    *,
    checkpoint: Path | None = None,
    report: Callable[[Row], None] = lambda row: None,
    progress_bar: bool = True,
) -> Trained:
    """Train on `records` from `settings.seed`, and keep the weights that do best on `validation`.

    A record that is listed twice is drawn twice as often. With a `checkpoint` file, a killed run carries on
    from it if nothing has changed: not the settings, the data, nor the code that trains. `report` gets every
    row of the curves, a resumed run's included.
    """
    torch.manual_seed(settings.seed)
    network = settings.build()
    records, validation = network.usable(records, "training"), network.usable(validation, "validation")
    device, (rank, world) = pick_device(), rank_and_world()
    if settings.batch < 2 * world:
        raise UserError(
            f"A batch of {settings.batch} is too small for {world} processes: each needs two images"
        )
    steps = math.ceil(settings.epochs * len(records) / settings.batch) if settings.epochs else settings.steps
    dataset = dataset_version([*records, *validation])
    real = sum(not record.synthetic for record in validation)
    run = repr(
        (
            settings,
            augment,
            dataset,
            len(records),
            real,
            fingerprint("training.trainer.train"),
            library_versions(),
        )
    )

    saved = from_first_process(load_checkpoint(checkpoint, run) if checkpoint and rank == 0 else None)
    resumed = _resume(copy.deepcopy(network), saved, steps, device) if saved else None
    learner, progress = resumed or _begin(network, records, steps, device)
    for row in progress.history:
        report(row)

    caches = CacheSchedule(records, settings, augment, steps, device)
    validations = {
        math.ceil(steps * (count + 1) / settings.validations) for count in range(settings.validations)
    }
    stops = sorted(validations | set(range(0, steps, math.ceil(steps / LOG_ROWS))))
    saved_at = time.monotonic()
    hidden = rank > 0 or not progress_bar
    with tqdm(desc=f"Training {settings.kind}", total=steps, initial=progress.step, disable=hidden) as bar:
        for stop in [stop for stop in stops if stop > progress.step]:
            if settings.stops_early(progress.validations_since_best):
                break
            row = _advance(learner, caches, progress, stop, bar)
            if stop in validations:
                if rank == 0:
                    row |= _validate(learner, validation, progress)
                progress = from_first_process(progress)
            progress.history.append(row)
            if rank == 0 and checkpoint and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                parts = [part.state_dict() for part in learner.parts()]
                save_checkpoint(checkpoint, run, {"progress": asdict(progress), "parts": parts})
                saved_at = time.monotonic()
            report(row)

    network = settings.build().eval()
    network.load_state_dict(progress.best_weights)
    description = Description(
        settings=settings, thresholds=progress.thresholds, dataset=dataset, pretrained=progress.pretrained
    )
    summary = {
        "kind": settings.kind,
        "device": describe(device),
        "processes": world,
        "precision": str(precision(device)).removeprefix("torch."),
        "train_images": len(records),
        "pretrained": progress.pretrained,
        "steps": progress.step,
        "best_step": progress.best_step,
        "seconds": round(progress.seconds, 2),
        "images_per_s": round(progress.step * settings.batch / progress.seconds, 1),
        "history": progress.history,
    }
    summary |= network.finish(records, validation)
    if checkpoint and rank == 0:
        checkpoint.unlink(missing_ok=True)
    return Trained(Model(description, network), summary)


def _advance(learner: Learner, caches: CacheSchedule, progress: Progress, stop: int, bar: tqdm) -> Row:
    """Train up to a step, and give the mean losses on the way."""
    started, losses = time.monotonic(), []
    for step in range(progress.step, stop):
        losses.append(learner.learn(draw(caches.at(step), learner.settings, step, *rank_and_world()), step))
        bar.update()
    means = dict(zip(learner.terms, torch.stack(losses).mean(0).tolist(), strict=True))
    progress.step, progress.seconds = stop, progress.seconds + time.monotonic() - started
    if broken := [name for name, value in means.items() if not math.isfinite(value)]:
        raise UserError(
            f"Training diverged: the {broken[0]} loss is {means[broken[0]]} by step {stop}. "
            f"Lower learning_rate from {learner.settings.learning_rate}"
        )
    bar.set_postfix(loss=f"{sum(means.values()):.3f}", refresh=False)
    terms = {f"{name}_loss": value for name, value in means.items()}
    return {"step": stop, "loss": sum(means.values()), **terms, "learning_rate": learner.rate(stop - 1)}


def _validate(learner: Learner, records: Sequence[Record], progress: Progress) -> Row:
    """Score the averaged weights as a file would hold them, and keep them if they are the best yet."""
    weights = stored_weights(learner.average.network)
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise UserError(
            f"Training diverged: the weights overflow by step {progress.step}. "
            f"Lower learning_rate from {learner.settings.learning_rate}"
        )
    network = copy.deepcopy(learner.average.network)
    network.load_state_dict(weights)
    result = network.validate(TorchRunner(network, learner.device), records)
    progress.validations_since_best += 1
    if result.merit >= progress.best_merit:
        progress.best_merit, progress.best_step, progress.best_weights = result.merit, progress.step, weights
        progress.thresholds, progress.validations_since_best = result.thresholds, 0
    return result.metrics


def _begin(
    network: Network, records: Sequence[Record], steps: int, device: torch.device
) -> tuple[Learner, Progress]:
    progress = Progress(network.prepare(records))
    return Learner(network, steps, device, progress.pretrained), progress


def _resume(
    network: Network, saved: dict[str, Any], steps: int, device: torch.device
) -> tuple[Learner, Progress] | None:
    progress = Progress(**saved["progress"])
    learner = Learner(network, steps, device, progress.pretrained)
    try:
        for part, state in zip(learner.parts(), saved["parts"], strict=True):
            part.load_state_dict(state)
    except (RuntimeError, ValueError, KeyError):  # an upgraded library may lay out its layers anew
        start_again("does not fit the network")
        return None
    for optimizer in learner.optimizers:
        for group in optimizer.param_groups:
            group["lr"] = group["lr"].to(learner.device)
    print(f"Resuming from step {progress.step} of {steps}", file=sys.stderr)
    return learner, progress
