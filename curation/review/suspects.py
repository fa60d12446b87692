"""Where a model and the labels disagree, and how likely it is that the labels are the ones at fault.

Each kind of mistake has a logistic regression on a few features. Scores enter as log-odds above the model's
own threshold, so that the weights carry over to other models.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from curation.dataset import Record

MATCH_IOU = 0.5
LEAST_SCORE = 0.001  # detectors report nothing below it
# The share of images taken to have each kind of mistake. It sets the scale of `mistake`, hardly the order.
PRIOR = 0.01
# Two images show whether a group's mistake repeats. Its others wait behind all that is suspect elsewhere.
PER_GROUP = 2
# An intercept, then a weight for each of the kind's `features`. `stokehold benchmark review` fits them.
WEIGHTS: Mapping[str, Sequence[float]] = {
    "hidden fire": (-2.59, 1.37),
    "absent fire": (-5.88, -0.84),
    "boxed without fire": (-7.64, -1.05, 0.48),
    "missing box": (-3.76, 1.12),
    "invented box": (-8.4, -1.01, 0.43, 0.48),
    "shifted box": (-4.08, -0.61, 0.41, 0.94),
}


@dataclass(frozen=True)
class ImagePredictions:
    """One model's detections in one image, highest score first, and its threshold for each class."""

    boxes: np.ndarray  # (n, 4) pixel xyxy
    scores: np.ndarray
    labels: np.ndarray  # class names
    thresholds: Mapping[str, float]

    def confident(self) -> list[tuple[str, Sequence[float], float]]:
        rows = zip(self.labels.tolist(), self.boxes.tolist(), self.scores.tolist(), strict=True)
        return [row for row in rows if row[2] >= self.thresholds[row[0]]]

    def of(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """One class's boxes and scores."""
        return self.boxes[self.labels == name], self.scores[self.labels == name]


def compare(record: Record, found: ImagePredictions) -> dict[str, float]:
    """`mistake` and `fire_score` are from 0 to 1; `misses` and `false_alarms` count boxes."""
    misses, false_alarms = 0, 0
    for name in found.thresholds.keys() & record.labelled:
        boxes, scores = found.of(name)
        labels = np.reshape([box.xyxy for box in record.boxes if box.label == name], (-1, 4))
        matches = iou(labels, boxes[scores >= found.thresholds[name]]) >= MATCH_IOU
        misses += int((~matches.any(1)).sum())
        false_alarms += int((~matches.any(0)).sum())
    return {
        # A synthetic label is exact, however hard the model finds it.
        "mistake": 0.0 if record.synthetic else mistake_probability(record, found),
        "fire_score": float(found.of("fire")[1].max(initial=0)),
        "misses": misses,
        "false_alarms": false_alarms,
    }


def mistake_probability(record: Record, found: ImagePredictions) -> float:
    """The chance of the image's likeliest mistake; 0 if it has no label."""
    odds = [WEIGHTS[kind][0] + np.dot(WEIGHTS[kind][1:], row) for kind, row in features(record, found)]
    return float(expit(max(odds))) if odds else 0.0


def demote_repeats(probabilities: Sequence[float], groups: Sequence[str]) -> list[float]:
    """The probabilities, with all but the highest few of each group scaled to below the prior."""
    lowered, seen = list(probabilities), Counter[str]()
    for index in sorted(range(len(probabilities)), key=lambda index: -probabilities[index]):
        seen[groups[index]] += 1
        if seen[groups[index]] > PER_GROUP:
            lowered[index] *= PRIOR
    return lowered


def features(record: Record, found: ImagePredictions) -> Iterator[tuple[str, Sequence[float]]]:
    """Each mistake that the image could have, with the evidence on it, in the order of the boxes."""
    for name, threshold in found.thresholds.items():
        if any(box.label == name for box in record.boxes):
            yield from _box_features(record, found, name)
        elif (shown := record.shows(name)) is not None:
            yield "absent fire" if shown else "hidden fire", (_margin(found.of(name)[1], threshold),)


def _box_features(
    record: Record, found: ImagePredictions, name: str
) -> Iterator[tuple[str, Sequence[float]]]:
    (boxes, scores), margin = found.of(name), partial(_margin, threshold=found.thresholds[name])
    own = [box for box in record.boxes if box.label == name]
    labels = np.array([box.xyxy for box in own])
    # A small fire is more often missed than mislabelled.
    sizes = np.log(_area(labels) / (record.width * record.height))
    # People and models cut one fire into different pieces, so a box inside another explains it.
    shared = _shared_area(labels, boxes)
    nested = shared / np.minimum(_area(labels)[:, None], _area(boxes))
    best, beside = margin(scores), margin(scores * (1 - nested.max(0)))
    if name in record.labelled:
        yield "missing box", (margin(scores * (1 - (shared / _area(boxes)).sum(0))),)
    if any(box.scored for box in own):
        yield "boxed without fire", (margin(scores * nested), sizes.max())
    for box, size, inside, overlap in zip(own, sizes, nested, iou(labels, boxes), strict=True):
        if box.scored:
            yield "invented box", (margin(scores * inside), size, best)
            yield "shifted box", (margin(scores * overlap), size, beside)


def iou(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """(n, m), for (n, 4) and (m, 4) boxes in xyxy."""
    shared = _shared_area(these, those)
    return shared / (_area(these)[:, None] + _area(those) - shared)


def _margin(scores: np.ndarray, threshold: float) -> float:
    """By how much the highest score passes the threshold, in log-odds."""
    score, bar = logit(np.clip([scores.max(initial=0), threshold], LEAST_SCORE, 1 - LEAST_SCORE))
    return score - bar


def _area(boxes: np.ndarray) -> np.ndarray:
    return np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(1), 1e-6)


def _shared_area(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    sides = np.minimum(these[:, None, 2:], those[:, 2:]) - np.maximum(these[:, None, :2], those[:, :2])
    return sides.clip(0).prod(2)
