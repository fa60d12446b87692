"""Scores a network on the validation split, to choose its checkpoint and its thresholds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch.nn import functional

from curation.dataset import Record
from training.evaluation.matches import Matches, match
from training.predictor import Predictor

NEUTRAL_THRESHOLD = 0.5
_THRESHOLDS = np.arange(1, 100) / 100


class Validation(NamedTuple):
    merit: float  # higher is better
    metrics: dict[str, float]
    thresholds: dict[str, float]


def validate(predictor: Predictor, records: Sequence[Record]) -> Validation:
    if predictor.settings.kind == "cnn-svm":
        return _validate_classifier(predictor, records)
    predictions = predictor.predict(records)
    # The two kinds count equally however many there are of each, and neither hides in the other's score.
    kinds = {
        "synthetic": [record for record in records if record.synthetic],
        "real": [record for record in records if not record.synthetic],
    }
    classes: Sequence[str] = predictor.settings.classes
    metrics, thresholds, merits = {}, {}, []
    for label in classes:
        matched = {kind: match(part, predictions, classes, label) for kind, part in kinds.items()}
        for kind, matches in matched.items():
            if len(matches.boxes):
                metrics[f"val_{'' if label == 'fire' else f'{label}_'}ap50_{kind}"] = 100 * matches.ap50
                merits.append(matches.ap50 + matches.ap50_95)
        thresholds[label] = best_threshold(list(matched.values()))
    return Validation(float(np.mean(merits)), metrics, thresholds)


def best_threshold(parts: Sequence[Matches]) -> float:
    """The threshold with the best mean F1 over the parts; the middle one if several are as good."""
    curves = []
    for matches in parts:
        if len(matches.boxes):
            passed, right = (
                np.searchsorted(-scores, -_THRESHOLDS, "right")
                for scores in (matches.scores, matches.scores[matches.correct])
            )
            curves.append(2 * right / (passed + len(matches.boxes)))
    if not curves or not (f1 := np.mean(curves, 0)).any():
        return NEUTRAL_THRESHOLD
    best = _THRESHOLDS[f1 == f1.max()]
    return float(best[len(best) // 2])


def _validate_classifier(predictor: Predictor, records: Sequence[Record]) -> Validation:
    fire = {record.id: float(bool(record.shows("fire"))) for record in records}
    total = 0.0
    for keys, _, raw in predictor.outputs(predictor.read(records)):
        truth = raw.logits.new_tensor([fire[key] for key in keys])
        total += functional.binary_cross_entropy_with_logits(raw.logits, truth, reduction="sum").item()
    loss = total / len(records)
    return Validation(-loss, {"val_loss": loss}, {"fire": NEUTRAL_THRESHOLD})
