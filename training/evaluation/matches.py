"""Matches detections to true boxes with pycocotools."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from curation.dataset import Box, Record
from training.detections import Predictions
from training.truth import fully_boxed

RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Matches:
    """One class's D detections, highest score first, and its G true boxes, matched at an IoU of 0.5."""

    scores: np.ndarray  # (D,)
    images: np.ndarray  # (D,) indices of records
    partners: np.ndarray  # (D,) indices of true boxes, -1 for none
    boxes: list[Box]
    box_images: np.ndarray  # (G,)
    precisions: np.ndarray  # (IoU thresholds 0.5 to 0.95, RECALLS)

    @property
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
    known = [number for number, record in enumerate(records) if fully_boxed(record, label)]
    true = [(number, box) for number in known for box in records[number].boxes if box.label == label]
    found = []
    for number in known:
        detections = predictions[records[number].id]
        found += [(number, box, score) for box, score, index in detections.rows() if classes[index] == label]
    found.sort(key=lambda detection: -detection[2])

    partners, precisions = np.full(len(found), -1), np.zeros((10, len(RECALLS)))
    if true and found:
        with redirect_stdout(io.StringIO()):
            evaluation = COCOeval(
                _coco(known, [(number, box.xyxy, 1.0) for number, box in true]), _coco(known, found), "bbox"
            )
            evaluation.params.areaRng, evaluation.params.maxDets = [[0, float("inf")]], [100]
            evaluation.evaluate()
            evaluation.accumulate()
        precisions = evaluation.eval["precision"][:, :, 0, 0, 0]
        for image in filter(None, evaluation.evalImgs):
            partners[np.array(image["dtIds"], int) - 1] = image["dtMatches"][0] - 1
    return Matches(
        np.array([score for _, _, score in found]),
        np.array([number for number, _, _ in found], int),
        partners,
        [box for _, box in true],
        np.array([number for number, _ in true], int),
        precisions,
    )


def weighted_ap50(matches: Matches, detection_weights: np.ndarray, box_count: float) -> float:
    """COCO's AP50 when each detection counts `detection_weights` times: what a resample or a slice needs."""
    if not box_count:
        return np.nan
    correct = np.cumsum(detection_weights * matches.correct)
    precision = correct / np.maximum(np.cumsum(detection_weights), 1e-12)
    envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(envelope[np.searchsorted(correct / box_count, RECALLS)].mean())


def _coco(images: list[int], boxes: Sequence[tuple[int, Any, float]]) -> COCO:
    coco = COCO()
    annotations = [
        {
            "id": number,
            "image_id": image,
            "category_id": 1,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "iscrowd": 0,
            "score": score,
        }
        for number, (image, (x1, y1, x2, y2), score) in enumerate(boxes, 1)
    ]
    dataset: Any = {
        "images": [{"id": image} for image in images],
        "categories": [{"id": 1}],
        "annotations": annotations,
    }
    coco.dataset = dataset
    coco.createIndex()
    return coco
