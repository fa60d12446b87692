"""Where a model and the labels disagree, as numbers to sort images by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from curation.dataset import Record

MATCH_IOU = 0.5
# A detection supports a label by its score times this power of their overlap, so a shifted box gets little.
OVERLAP_POWER = 4
# Support at which a label counts as half doubtful. Detectors give hard but true fires only a few percent.
HALF_SUPPORT = 0.0005


@dataclass(frozen=True)
class Findings:
    """One model's detections in one image, highest score first, and its threshold for each class."""

    boxes: np.ndarray  # (n, 4) pixel xyxy
    scores: np.ndarray
    labels: np.ndarray  # class names
    thresholds: Mapping[str, float]

    def confident(self) -> list[tuple[str, Sequence[float], float]]:
        rows = zip(self.labels.tolist(), self.boxes.tolist(), self.scores.tolist(), strict=True)
        return [row for row in rows if row[2] >= self.thresholds[row[0]]]


def compare(record: Record, found: Findings) -> dict[str, float]:
    """`mistake` and `fire_score` are from 0 to 1; `misses` and `false_alarms` count boxes."""
    doubts, misses, false_alarms = [0.0], 0, 0
    for name, threshold in found.thresholds.items():
        if name not in record.labelled:
            continue
        labels = np.reshape([box.xyxy for box in record.boxes if box.label == name], (-1, 4))
        boxes, scores = found.boxes[found.labels == name], found.scores[found.labels == name]
        shared = _shared_area(labels, boxes)
        overlap = shared / (_area(labels)[:, None] + _area(boxes) - shared)
        # An invented or shifted label: nothing that the model sees is there.
        support = (scores * overlap**OVERLAP_POWER).max(1, initial=0)
        doubts += (HALF_SUPPORT / (HALF_SUPPORT + support)).tolist()
        # A forgotten label. People and models cut one fire into different pieces, so any cover excuses it.
        covered = (shared / np.minimum(_area(labels)[:, None], _area(boxes))).max(0, initial=0)
        unexplained = scores * (1 - covered)
        doubts += (unexplained**4 / (unexplained**4 + threshold**4 + 1e-12)).tolist()
        matches = (overlap >= MATCH_IOU)[:, scores >= threshold]
        misses += int((~matches.any(1)).sum())
        false_alarms += int((~matches.any(0)).sum())
    return {
        # A synthetic label is exact, however hard the model finds it.
        "mistake": 0.0 if record.synthetic else round(max(doubts), 6),
        "fire_score": float(found.scores[found.labels == "fire"].max(initial=0)),
        "misses": misses,
        "false_alarms": false_alarms,
    }


def _area(boxes: np.ndarray) -> np.ndarray:
    return np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(1), 1e-6)


def _shared_area(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    sides = np.minimum(these[:, None, 2:], those[:, 2:]) - np.maximum(these[:, None, :2], those[:, :2])
    return sides.clip(0).prod(2)
