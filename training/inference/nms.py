"""From a network's candidates to detections. Training and every engine share this one post-processing."""

import cv2
import numpy as np

from training.data.preprocessing import Input
from training.inference.detections import Detections
from training.settings import ModelSettings

MIN_SCORE = 0.001
MAX_CANDIDATES, MAX_DETECTIONS = 400, 100


def suppress(boxes: np.ndarray, scores: np.ndarray, one: Input, settings: ModelSettings) -> Detections:
    """One image's (P, 4) boxes in input pixels and (P, classes) scores, in its own pixels and after NMS."""
    rows, labels = np.nonzero(scores >= MIN_SCORE)
    best = np.argsort(-scores[rows, labels], kind="stable")[:MAX_CANDIDATES]
    rows, labels = rows[best], labels[best]
    boxes = np.clip(boxes[rows] * one.scale, 0, one.limits).round(2)
    found = Detections(boxes, scores[rows, labels].astype(float).round(6), labels)
    found = found.where((boxes[:, 2:] > boxes[:, :2]).all(1))
    xywh = np.column_stack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]])
    kept = cv2.dnn.NMSBoxesBatched(
        xywh.tolist(), found.scores.tolist(), found.labels.tolist(), 0, settings.overlap_limit
    )
    return found.where(np.array(kept, int)[:MAX_DETECTIONS])
