"""Matches detections to true boxes, and gives average precision, as COCO's evaluation does.

COCOeval itself keeps a dictionary for every detection: gigabytes for a large test set. The tests hold this
module to its results.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pycocotools import mask
from scipy import sparse

from curation.dataset import Box, Record
from training.data.ground_truth import fully_boxed
from training.inference.detections import Predictions

RECALLS, OVERLAPS = np.linspace(0, 1, 101), np.linspace(0.5, 0.95, 10)
MAX_DETECTIONS = 100  # of one image
WRONG, IGNORED = -1, -2
_RESAMPLES_AT_ONCE = 64


@dataclass(frozen=True)
class Matches:
    """One class's D detections, highest score first, and its G scored boxes, matched at an IoU of 0.5.

    A detection of a crowd or of a difficult box is neither right nor wrong, and is not among them.
    """

    scores: np.ndarray  # (D,)
    images: np.ndarray  # (D,) indices of records
    partners: np.ndarray  # (D,) indices of true boxes, or WRONG
    boxes: list[Box]
    box_images: np.ndarray  # (G,)
    precisions: np.ndarray  # (OVERLAPS, RECALLS)

    @cached_property
    def correct(self) -> np.ndarray:
        return self.partners >= 0

    @property
    def ap50(self) -> float:
        return float(self.precisions[0].mean())

    @property
    def ap50_95(self) -> float:
        return float(self.precisions.mean())

    @property
    def box_scores(self) -> np.ndarray:
        """(G,) the score with which each true box was found; 0 if it was not."""
        scores = np.zeros(len(self.boxes))
        scores[self.partners[self.correct]] = self.scores[self.correct]
        return scores


def match(records: Sequence[Record], predictions: Predictions, classes: Sequence[str], label: str) -> Matches:
    """Records whose boxes of the class are not known to be complete are left out."""
    boxes: list[Box] = []
    box_images: list[int] = []
    parts = [(np.zeros(0), np.zeros(0, int), np.zeros((0, len(OVERLAPS)), np.int32))]
    for number, record in enumerate(records):
        if fully_boxed(record, label):
            found = predictions[record.id]
            own = np.flatnonzero(found.labels == classes.index(label))
            own = own[np.argsort(-found.scores[own], kind="stable")[:MAX_DETECTIONS]]
            true = [box for box in record.boxes if box.label == label]
            partners = _partners(found.boxes[own], true)
            partners[partners >= 0] += len(boxes)
            parts.append((found.scores[own], np.full(len(own), number), partners))
            boxes += [box for box in true if box.scored]
            box_images += [number] * (len(boxes) - len(box_images))

    scores, images, partners = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-scores, kind="stable")
    precisions = np.zeros((len(OVERLAPS), len(RECALLS)))
    for row, column in enumerate(partners.T if boxes else ()):
        ranked = column[order]
        ranks = 1 + np.flatnonzero(ranked[ranked != IGNORED] >= 0)
        precisions[row] = _precisions(np.arange(1, len(ranks) + 1), ranks, len(boxes))
    kept = order[partners[order, 0] != IGNORED]
    return Matches(
        scores[kept], images[kept], partners[kept, 0], boxes, np.array(box_images, int), precisions
    )


def weighted_ap50(matches: Matches, detection_weights: np.ndarray, box_count: float) -> float:
    """COCO's AP50 when each detection counts `detection_weights` times: what a slice needs."""
    right, passed = detection_weights[matches.correct], np.cumsum(detection_weights)[matches.correct]
    return float(_precisions(np.cumsum(right), passed, box_count).mean())


def resampled_ap50(matches: Matches, weights: np.ndarray) -> np.ndarray:
    """The AP50 for each row of (resamples, records) weights."""
    # Precision peaks only at right detections, so the wrong ones between two of them can be added up first.
    hits = int(matches.correct.sum())
    next_hit = np.cumsum(matches.correct) - matches.correct
    before = sparse.csr_array(
        (np.ones(len(next_hit)), (next_hit, matches.images)), (hits + 1, weights.shape[1])
    )[:hits]
    hit_images, results = matches.images[matches.correct], []
    for start in range(0, len(weights), _RESAMPLES_AT_ONCE):
        rows = weights[start : start + _RESAMPLES_AT_ONCE].astype(float)
        results += [
            _precisions(row[hit_images].cumsum(), passed.cumsum(), row[matches.box_images].sum()).mean()
            for row, passed in zip(rows, (before @ rows.T).T, strict=True)
        ]
    return np.array(results)


def _precisions(right: np.ndarray, passed: np.ndarray, box_count: float) -> np.ndarray:
    """The best precision from each of RECALLS on, given the running counts at each right detection."""
    if not box_count:
        return np.full(len(RECALLS), np.nan)
    precision = right / (passed + np.spacing(1))
    envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return envelope[np.searchsorted(right / box_count, RECALLS)]


def _partners(found: np.ndarray, true: Sequence[Box]) -> np.ndarray:
    """(detections, OVERLAPS): which of the scored boxes each takes, best detection first."""
    partners = np.full((len(found), len(OVERLAPS)), WRONG, np.int32)
    if not len(found) or not true:
        return partners
    overlaps = mask.iou(_xywh(found), _xywh([box.xyxy for box in true]), [box.crowd for box in true])
    scored = np.array([box.scored for box in true])
    partners[overlaps[:, ~scored].max(1, initial=0)[:, None] >= OVERLAPS] = IGNORED
    overlaps = overlaps[:, scored]
    free = np.ones((len(OVERLAPS), overlaps.shape[1]), bool)
    for row in np.flatnonzero(overlaps.max(1, initial=0) >= OVERLAPS[0]):
        offered = overlaps[row] * free
        best = offered.shape[1] - 1 - offered[:, ::-1].argmax(1)  # of equals, COCO takes the last
        taken = offered.max(1) >= OVERLAPS
        partners[row, taken], free[taken, best[taken]] = best[taken], False
    return partners


def _xywh(xyxy: np.ndarray | Sequence[Sequence[float]]) -> np.ndarray:
    corners = np.asarray(xyxy, float)
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
