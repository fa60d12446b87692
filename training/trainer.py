"""The one trainer: from lists of records and a model's settings to a trained model."""

import copy
import hashlib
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
from curation.errors import UserError
from curation.settings import AugmentSettings
from training.batches import Batch, draw
from training.checkpoints import load_checkpoint, save_checkpoint, start_again
from training.deployment.cache import source_digest
from training.device import (
    describe,
    from_first_process,
    mixed_precision,
    pick_device,
    precision,
    rank_and_world,
    tune_process,
)
from training.model import Description, Model, stored_weights
from training.networks import build
from training.networks.network import Network, channels_last
from training.optimizers import Average, make_optimizers, rate_factor
from training.pool import Pools
from training.predictor import Predictor
from training.replay import Replay
from training.settings import ModelSettings
from training.truth import fully_boxed, scored_boxes
from training.validation import validate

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

    def __init__(
        self,
        network: Network,
        settings: ModelSettings,
        steps: int,
        device: torch.device,
        pretrained: bool = False,
    ) -> None:
        tune_process()
        self.settings, self.steps, self.device = settings, steps, device
        self.network = channels_last(network, device).train()
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                # The running statistics must forget their starting values, however short the run.
                module.momentum = max(module.momentum or 0, min(1.0, 20 / steps))
        self.optimizers = make_optimizers(network, settings, pretrained)
        self.average = Average(network, steps)
        self.terms: list[str] = []
        alone = rank_and_world()[1] == 1
        self._forward = network if alone else nn.parallel.DistributedDataParallel(network)
        self._step = Replay(self._descend) if alone and device.type == "cuda" else self._descend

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
    code: str | None = None,
    report: Callable[[Row], None] = lambda row: None,
    progress_bar: bool = True,
) -> Trained:
    """Train on `records` from `settings.seed`, and keep the weights that do best on `validation`.

    A record that is listed twice is drawn twice as often. With a `checkpoint` file, a killed run carries on
    from it if nothing has changed: not the settings, the data, nor `code`, a digest of what trains, which is
    by default that of this whole package. `report` gets every row of the curves, a resumed run's included.
    """
    records, validation = _usable(records, settings, "training"), _usable(validation, settings, "validation")
    device, (rank, world) = pick_device(), rank_and_world()
    if settings.batch < 2 * world:
        raise UserError(
            f"A batch of {settings.batch} is too small for {world} processes: each needs two images"
        )
    steps = math.ceil(settings.epochs * len(records) / settings.batch) if settings.epochs else settings.steps
    dataset = dataset_version([*records, *validation])
    real = sum(not record.synthetic for record in validation)
    run = repr((settings, augment, dataset, len(records), real, code or source_digest()))

    saved = from_first_process(load_checkpoint(checkpoint, run) if checkpoint and rank == 0 else None)
    resumed = _resume(saved, settings, steps, device) if saved else None
    learner, progress = resumed or _begin(records, settings, steps, device)
    for row in progress.history:
        report(row)

    pools = Pools(records, settings, augment, steps, device)
    validations = {
        math.ceil(steps * (count + 1) / settings.validations) for count in range(settings.validations)
    }
    stops = sorted(validations | set(range(0, steps, math.ceil(steps / LOG_ROWS))))
    patience = settings.patience if settings.kind == "cnn-svm" else math.inf
    saved_at = time.monotonic()
    hidden = rank > 0 or not progress_bar
    with tqdm(desc=f"Training {settings.kind}", total=steps, initial=progress.step, disable=hidden) as bar:
        for stop in [stop for stop in stops if stop > progress.step]:
            if progress.validations_since_best >= patience:
                break
            row = _advance(learner, pools, progress, stop, bar)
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

    network = build(settings).eval()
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
    if settings.kind == "cnn-svm" and settings.svm != "none":
        from training import svm

        predictor = Predictor(network, settings)
        chosen = svm.search(
            svm.examples(predictor, records), svm.examples(predictor, validation), settings.svm
        )
        network.svm = svm.as_tensors(chosen)
        summary["svm"] = {name: getattr(chosen, name) for name in ("kernel", "C", "gamma")}
    if checkpoint and rank == 0:
        checkpoint.unlink(missing_ok=True)
    return Trained(Model(description, network), summary)


def dataset_version(records: Sequence[Record]) -> str:
    """A digest of the records' pixels and labels, wherever their files are."""
    digest = hashlib.sha256()
    for record in records:
        boxes = [
            (box.label, box.xyxy) if box.scored else (box.label, box.xyxy, box.crowd) for box in record.boxes
        ]
        digest.update(repr((record.id, boxes, record.labelled, record.present)).encode())
        try:
            digest.update(record.path.read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read {record.path}: {error.strerror}") from None
    return digest.hexdigest()[:16]


def _usable(records: Sequence[Record], settings: ModelSettings, split: str) -> list[Record]:
    """The records whose labels this model can use."""
    if settings.kind == "cnn-svm":
        usable = [record for record in records if record.shows("fire") is not None]
        if usable and all(record.shows("fire") for record in usable):
            raise UserError(f"The {split} split has no image without fire, and the classifier needs some")
        has_fire = any(record.shows("fire") for record in usable)
    else:
        usable = [
            record for record in records if any(fully_boxed(record, label) for label in settings.classes)
        ]
        has_fire = any(scored_boxes(record, "fire") and fully_boxed(record, "fire") for record in usable)
    if not has_fire:
        wanted = "image with fire" if settings.kind == "cnn-svm" else "image with its fire boxed"
        raise UserError(
            f"The {split} split has no {wanted} among its {len(records)} images: add or generate some"
        )
    return usable


def _advance(learner: Learner, pools: Pools, progress: Progress, stop: int, bar: tqdm) -> Row:
    """Train up to a step, and give the mean losses on the way."""
    started, losses = time.monotonic(), []
    for step in range(progress.step, stop):
        losses.append(learner.learn(draw(pools.at(step), learner.settings, step, *rank_and_world()), step))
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
    result = validate(Predictor(network, learner.settings, learner.device), records)
    progress.validations_since_best += 1
    if result.merit >= progress.best_merit:
        progress.best_merit, progress.best_step, progress.best_weights = result.merit, progress.step, weights
        progress.thresholds, progress.validations_since_best = result.thresholds, 0
    return result.metrics


def _begin(
    records: Sequence[Record], settings: ModelSettings, steps: int, device: torch.device
) -> tuple[Learner, Progress]:
    torch.manual_seed(settings.seed)
    network = build(settings)
    progress = Progress(network.prepare(records))
    return Learner(network, settings, steps, device, progress.pretrained), progress


def _resume(
    saved: dict[str, Any], settings: ModelSettings, steps: int, device: torch.device
) -> tuple[Learner, Progress] | None:
    torch.manual_seed(settings.seed)
    progress = Progress(**saved["progress"])
    learner = Learner(build(settings), settings, steps, device, progress.pretrained)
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
