"""The one definition of augmentation, used while training and for stored copies."""

from collections.abc import Callable

import albumentations as A
import numpy as np

from curation.settings import AugmentSettings

Sample = tuple[np.ndarray, np.ndarray, np.ndarray]

# A box goes only when next to nothing is left: a visible flame without a box teaches that fire is background.
MIN_VISIBILITY = 0.05


def pipeline(settings: AugmentSettings, seed: int) -> Callable[[np.ndarray, np.ndarray, np.ndarray], Sample]:
    """A seeded function from (RGB uint8 image, (n, 4) pixel xyxy boxes, (n,) labels) to the same three.

    Each call draws anew. Boxes that leave the image go, with their labels. A quarter turn swaps its sides.
    """
    change, hole = settings.brightness_change, (settings.cutout_size / 3, settings.cutout_size)
    steps = [
        A.HorizontalFlip(p=settings.horizontal_flip),
        A.VerticalFlip(p=settings.vertical_flip),
        A.RandomRotate90(p=settings.quarter_turn),
        # Flames do not fill the corners of their boxes, so turning the corners would loosen every box.
        A.Rotate(settings.rotation_degrees, rotate_method="ellipse", p=settings.rotation),
        A.RandomBrightnessContrast(change, change, brightness_by_max=False, p=settings.brightness),
        A.GaussNoise((settings.noise_sigma / 4, settings.noise_sigma), p=settings.noise),
        A.CoarseDropout((1, 4), hole, hole, p=settings.cutout),
    ]
    transform = A.Compose(
        [step for step in steps if step.p > 0] or [A.NoOp()],
        bbox_params=A.BboxParams(
            "pascal_voc", clip=True, filter_invalid_bboxes=True, min_visibility=MIN_VISIBILITY
        ),
        seed=seed,
    )

    def apply(image: np.ndarray, boxes: np.ndarray, labels: np.ndarray) -> Sample:
        numbered = np.column_stack([np.reshape(boxes, (-1, 4)), np.arange(len(boxes))]).astype(np.float32)
        result = transform(image=image, bboxes=numbered)
        kept = np.asarray(result["bboxes"], np.float32).reshape(-1, 5)
        return np.ascontiguousarray(result["image"]), kept[:, :4], np.asarray(labels)[kept[:, 4].astype(int)]

    return apply
