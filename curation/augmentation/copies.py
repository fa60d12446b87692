"""The augment stage: augmented copies of the training split, as files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from curation import dataset
from curation.dataset import Record
from curation.media.images import read_image
from curation.output import new_dataset
from curation.settings import AugmentSettings
from curation.splits.hashing import chance

# Mild settings leave many draws untouched, and a stored copy that equals its original is wasted.
MAX_DRAWS = 10


def store_copies(curated: Path, out: Path, settings: AugmentSettings) -> list[Record]:
    """Write the copies of each training image. A copy depends only on the settings and its own image."""
    originals = (
        [record for record in dataset.load(curated) if record.split == "train"] if settings.copies else []
    )
    with new_dataset(out) as draft:
        copies = [
            copy
            for record in tqdm(originals, "Augmenting", leave=False, disable=None)
            for copy in _copies(record, draft / "images", settings)
        ]
        dataset.save(draft, copies)
    return copies


def _copies(record: Record, folder: Path, settings: AugmentSettings) -> Iterator[Record]:
    from curation.augmentation.transforms import pipeline

    augment = pipeline(settings, int(chance(f"{settings.seed} {record.id}") * 2**32))
    original = read_image(record.path)
    corners = np.array([box.xyxy for box in record.boxes]).reshape(-1, 4)
    for number in range(1, settings.copies + 1):
        for _ in range(MAX_DRAWS):
            image, moved, kept = augment(original, corners, np.arange(len(corners)))
            if not np.array_equal(image, original):
                break
        uid = f"{record.id}-a{number}"
        Image.fromarray(image).save(folder / f"{uid}.jpg", quality=95)
        boxes = (
            replace(record.boxes[index], xyxy=(x1, y1, x2, y2), mask=None)
            for index, (x1, y1, x2, y2) in zip(kept, moved.astype(float).round(3).tolist(), strict=True)
        )
        yield replace(
            record,
            id=uid,
            path=folder / f"{uid}.jpg",
            width=image.shape[1],
            height=image.shape[0],
            boxes=tuple(boxes),
            attributes={**record.attributes, "copy_of": record.id},
        )
