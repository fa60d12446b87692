"""Predicts and scores in one call, for experiments that keep no files."""

from collections.abc import Sequence
from typing import Any

from curation.dataset import Record
from training.evaluation.scores import score
from training.models.trained import Model
from training.settings import EvaluateSettings


def assess(model: Model, records: Sequence[Record], settings: EvaluateSettings) -> dict[str, dict[str, Any]]:
    """The model's scores on each source among the records; see `score`."""
    description = model.description
    predictions = model.runner.predict(records)
    return score(records, predictions, description.thresholds, description.settings.draws_boxes, settings)
