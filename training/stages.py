"""The pipeline's train, predict and evaluate stages: files in, files out."""

import json
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curation import dataset
from curation.dataset import Record
from curation.media.large_images import read_bounded
from curation.settings import AugmentSettings
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError
from training.curves import live_curves
from training.device import describe, rank_and_world, torchrun_group
from training.evaluation.examples import illustrate
from training.evaluation.scores import score
from training.inference.detections import load_predictions, model_digest, save_predictions
from training.models.cost import cost
from training.models.trained import Model
from training.settings import EvaluateSettings, ModelSettings
from training.trainer import train

_TIMED_IMAGES = 10


def in_split(records: Sequence[Record], *splits: str) -> list[Record]:
    return [record for record in records if record.split in splits]


def train_stage(
    curated: Path,
    augmented: Path,
    settings: ModelSettings,
    augment: AugmentSettings,
    model_file: Path,
    reports: Path,
    checkpoint: Path,
) -> None:
    records = dataset.load(curated)
    copies = [] if augment.while_training else dataset.load(augmented)
    with torchrun_group():
        first = rank_and_world()[0] == 0
        with live_curves(reports, enabled=first) as log:
            model, summary = train(
                [*in_split(records, "train"), *copies],
                in_split(records, "val"),
                settings,
                augment if augment.while_training else None,
                checkpoint=checkpoint,
                report=log,
            )
    if first:
        model.save(model_file)
        write_json(reports / "summary.json", summary)


def predict_stage(curated: Path, model_file: Path, predictions_file: Path) -> None:
    model, records = Model.load(model_file), in_split(dataset.load(curated), "val", "test")
    predictions = model.runner.predict(records, progress=True)
    description = model.description
    facts = {
        "kind": description.settings.kind,
        "classes": description.settings.classes,
        "size": description.settings.size,
        **cost(description.settings),
        "file_mb": round(model_file.stat().st_size / 1e6, 2),
        "fps": frames_per_second(model, records[0]),
        "device": describe(model.runner.device),
        "thresholds": description.thresholds,
        "dataset": description.dataset,
        "digest": model_digest(model_file),
    }
    save_predictions(predictions_file, predictions, facts)


def evaluate_stage(
    curated: Path,
    model_file: Path,
    predictions_file: Path,
    settings: EvaluateSettings,
    scores_file: Path,
    folder: Path,
) -> None:
    records = in_split(dataset.load(curated), "test")
    if not records:
        raise UserError("The test split has no images: add or generate some")
    model, (predictions, facts) = Model.load(model_file), load_predictions(predictions_file)
    made_by = {"dataset": model.description.dataset, "digest": model_digest(model_file)}
    stale = any(facts.get(name, value) != value for name, value in made_by.items())
    if stale or any(record.id not in predictions for record in records):
        raise UserError(f"{predictions_file} is not of this model and dataset: run the predict stage again")
    sources = score(
        records, predictions, facts["thresholds"], model.description.settings.draws_boxes, settings
    )
    for name, details in sources.items():
        own = [record for record in records if record.source == name]
        details |= illustrate(own, predictions, model, settings, folder)
    write_json(
        folder / "details.json",
        {"model": facts, "false_alarm_rate": settings.false_alarm_rate, "sources": sources},
    )
    write_json(scores_file, {name: details["scores"] for name, details in sources.items()})


def frames_per_second(model: Model, record: Record) -> float:
    """One decoded image at a time, as from a camera, with resizing and suppression included."""
    image, seconds = read_bounded(record.path), []
    for _ in range(_TIMED_IMAGES):
        started = time.perf_counter()
        model.runner(image)
        seconds.append(time.perf_counter() - started)
    return round(1 / statistics.median(seconds), 1)


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(value, indent=1, allow_nan=False), encoding="utf-8")
