"""A model file, ready to run on images by the fastest path that is accurate."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from training.detections import Detections


class Detector:
    """Call it from one thread at a time. `threads` limits the CPU threads that it uses."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        import torch

        from training.model import Model

        model = Model.load(path)
        self._predictor = model.predictor
        if threads:
            torch.set_num_threads(threads)
        self.thresholds: dict[str, float] = dict(model.description.thresholds)
        self.classes: list[str] = list(self.thresholds)

    def __call__(self, image: np.ndarray) -> Detections:
        """Everything found in one RGB uint8 image, down to a score of 0.001: see `Detections.above`."""
        return self.batch([image])[0]

    def batch(self, images: Sequence[np.ndarray]) -> list[Detections]:
        """The same for several images of any shapes, in their order."""
        found = dict(self._predictor.detect(enumerate(map(self._predictor.prepare, images))))
        return [found[index] for index in range(len(images))]
