"""The workspace's detectors and their predictions on the images under review."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from curation.review.catalogue import Item
from curation.review.suspects import ImagePredictions
from stokehold.model_files import READY, find_model
from stokehold.workspace import Workspace
from stokehold_core.errors import UserError
from training.inference.detections import Detections, load_predictions, model_digest, save_predictions


class CachedDetector:
    """One model's detections: the pipeline's own, and those made for review, kept until the model changes."""

    def __init__(self, model_file: Path, pipeline_predictions: Path | None, cache: Path) -> None:
        self.name, self.model_file = model_file.stem, model_file
        digest = model_digest(model_file)
        self.cache = cache / f"{digest}.json"
        self.known: dict[str, Detections] = {}
        self.thresholds: Mapping[str, float] = {}
        for path in (pipeline_predictions, self.cache):
            if path and path.exists():
                predictions, facts = load_predictions(path)
                # The pipeline's file is the earlier model's until `dvc repro` has reached `predict`.
                if path == self.cache or facts.get("digest") == digest:
                    self.known, self.thresholds = self.known | dict(predictions), facts["thresholds"]

    def attach(self, items: Sequence[Item]) -> None:
        for item in items:
            if (found := self.known.get(item.record.id)) is not None:
                item.predictions[self.name] = predictions_of(found, self.thresholds)

    def predict_missing(self, items: Sequence[Item]) -> list[Item]:
        """Run the model on those of the items that it has not seen, and give them back."""
        unseen = [item for item in items if item.snapshot and item.record.id not in self.known]
        if unseen:
            from training.models.trained import Model

            model = Model.load(self.model_file)
            if not model.description.settings.draws_boxes:
                raise UserError(f"{self.name} draws no boxes: name another with --model")
            self.known |= model.runner.predict([item.record for item in unseen], progress=True)
            self.thresholds = model.description.thresholds
            save_predictions(self.cache, self.known, {"thresholds": self.thresholds})
            self.attach(unseen)
        return unseen


def ready_detector(state: Path) -> CachedDetector:
    """For where no detector has been trained yet."""
    print("There is no trained detector here, so the ready model ranks the images.", flush=True)
    detector = CachedDetector(READY, None, state / "predictions")
    detector.name = "ready"
    return detector


def predictions_of(found: Detections, thresholds: Mapping[str, float]) -> ImagePredictions:
    return ImagePredictions(found.boxes, found.scores, np.array(list(thresholds))[found.labels], thresholds)


def detectors_of(workspace: Workspace | None, first: str | None, state: Path) -> Sequence[CachedDetector]:
    """The named model, then the workspace's other trained models that draw boxes."""
    files: dict[Path, Path | None] = {find_model(first).resolve(): None} if first else {}
    for name, settings in workspace.settings.models.items() if workspace else ():
        assert workspace
        if settings.draws_boxes and (file := workspace.model(name).weights).exists():
            files[file.resolve()] = workspace.model(name).predictions
    detectors: dict[str, CachedDetector] = {}
    for file, predictions in files.items():
        if file.stem not in detectors:
            detectors[file.stem] = CachedDetector(file, predictions, state / "predictions")
    return list(detectors.values())
