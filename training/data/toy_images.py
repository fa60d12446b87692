"""Crude labelled images, drawn in milliseconds, for timing and testing the trainer without Blender."""

from pathlib import Path

import cv2
import numpy as np

from curation.dataset import CLASSES, Box, Record

_FLAME, _SMOKE = (255, 170, 30), (200, 200, 210)


def toy_records(folder: Path, count: int, width: int, seed: int, smoke: bool = False) -> list[Record]:
    """4:3 JPEGs under `folder/images`, each its own group. Three in four have an orange ellipse as fire."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    random, size = np.random.default_rng(seed), np.array([width, width * 3 // 4])
    records = []
    for number in range(count):
        image = cv2.resize(random.integers(120, size=(12, 16, 3), dtype=np.uint8), size.tolist())
        boxes = []
        for label, colour in zip(CLASSES, (_FLAME, _SMOKE), strict=True):
            if number % 4 < 3 and (label == "fire" or smoke):
                half = (size * random.uniform(0.08, 0.2, 2)).astype(int)
                # Fire on the left and smoke on the right, so that neither hides the other.
                left = size[0] // 2 * (label == "smoke")
                right = size[0] // 2 + left if smoke else size[0]
                centre = random.integers(half + np.array([left, 0]), np.array([right, size[1]]) - half)
                cv2.ellipse(image, centre.tolist(), half.tolist(), 0, 0, 360, colour, -1)
                (x1, y1), (x2, y2) = (centre - half).tolist(), (centre + half + 1).tolist()
                boxes.append(Box(label, (x1, y1, x2, y2)))
        name = f"toy-{seed}-{number}"
        path = folder / "images" / f"{name}.jpg"
        cv2.imwrite(str(path), image[..., ::-1])
        records.append(Record(name, path, width, int(size[1]), "toy", name, tuple(boxes), labelled=CLASSES))
    return records
