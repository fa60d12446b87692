"""What a record's labels let a detector learn or be scored on."""

from collections.abc import Sequence

import numpy as np

from curation.dataset import Box, Record


def fully_boxed(record: Record, label: str) -> bool:
    """Whether the record's boxes of a class can be taken as all that there is of it."""
    boxed = any(box.label == label for box in record.boxes)
    return label in record.labelled and (boxed or label not in record.present)


def scored_boxes(record: Record, label: str) -> list[Box]:
    return [box for box in record.boxes if box.label == label and box.scored]


def must_find_fire(record: Record) -> bool:
    """Whether it is a miss not to flag the image. With only crowds or difficult boxes, it is not."""
    boxes = [box for box in record.boxes if box.label == "fire"]
    return any(box.scored for box in boxes) if boxes else "fire" in record.present


def true_boxes(record: Record, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The record's single objects of those classes, as (n, 4) xyxy and (n,) class numbers."""
    boxes = [box for box in record.boxes if box.label in classes and not box.crowd]
    return (
        np.array([box.xyxy for box in boxes], np.float32).reshape(-1, 4),
        np.array([classes.index(box.label) for box in boxes], np.int64),
    )
