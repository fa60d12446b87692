"""Training images, decoded ahead of time and held as one array on the training device."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import starmap

import cv2
import numpy as np
import torch

from curation.dataset import Record
from curation.media.large_images import read_bounded
from curation.settings import AugmentSettings
from training.data.ground_truth import fully_boxed, true_boxes
from training.data.preprocessing import GREY, resize
from training.device import in_threads
from training.settings import ModelSettings


@dataclass(frozen=True)
class ImageCache:
    """N images of any shapes. Only `pixels` is on the device."""

    pixels: torch.Tensor  # every image's RGBA pixels, one int32 each, end to end
    starts: np.ndarray  # (N,) where each image begins in `pixels`
    sizes: np.ndarray  # (N, 2) width, height
    boxes: np.ndarray  # (N, K, 4) xyxy
    labels: np.ndarray  # (N, K) class numbers, -1 for an empty slot
    known: np.ndarray  # (N, classes) whether the class's boxes are complete
    fire: np.ndarray  # (N,)


def fill(
    records: Sequence[Record], settings: ModelSettings, augment: AugmentSettings | None, seed: int
) -> ImageCache:
    """Decode, resize and augment the records into a cache on the CPU."""

    def decode(record: Record) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        image = resize(read_bounded(record.path), settings)
        boxes, labels = true_boxes(record, settings.classes)
        scale = np.tile([image.shape[1] / record.width, image.shape[0] / record.height], 2)
        crowds = [box.xyxy for box in record.boxes if box.crowd and box.label in settings.classes]
        if crowds and settings.draws_boxes:
            image = _without_crowds(image, np.array(crowds) * scale, boxes * scale)
        return image, boxes * scale, labels

    decoded: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]] = in_threads(decode, records)
    if augment:
        from curation.augmentation.transforms import pipeline

        # Albumentations mostly holds the interpreter's lock, so more threads would only queue for it.
        decoded = starmap(pipeline(augment, seed), decoded)
    samples = [(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA), boxes, labels) for image, boxes, labels in decoded]
    slots = max(1, *(len(labels) for _, _, labels in samples))
    all_boxes = np.zeros((len(samples), slots, 4), np.float32)
    all_labels = np.full((len(samples), slots), -1)
    for row, (_, boxes, labels) in enumerate(samples):
        all_boxes[row, : len(labels)], all_labels[row, : len(labels)] = boxes, labels
    sizes = np.array([image.shape[1::-1] for image, _, _ in samples])
    areas = sizes.prod(1)
    return ImageCache(
        torch.from_numpy(np.concatenate([image.reshape(-1) for image, _, _ in samples]).view(np.int32)),
        areas.cumsum() - areas,
        sizes,
        all_boxes,
        all_labels,
        np.array([[fully_boxed(record, label) for label in settings.classes] for record in records]),
        np.array([bool(record.shows("fire")) for record in records]),
    )


def _without_crowds(image: np.ndarray, crowds: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """A crowd is neither one object nor background, so it turns the padding's grey, but for boxes in it."""
    hidden = np.zeros(image.shape[:2], bool)
    for regions, value in ((crowds, True), (boxes, False)):
        for x1, y1, x2, y2 in regions.clip(min=0):
            hidden[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = value
    return np.where(hidden[..., None], np.uint8(GREY), image)


class CacheSchedule:
    """The cache for each step of a run, which is a function of the step alone, so that a run can resume.

    A run is cut into rounds. Each has one part of the images that fits `cache_gb` (usually all of them),
    augmented anew. The next round's cache is made in the background.
    """

    def __init__(
        self,
        records: Sequence[Record],
        settings: ModelSettings,
        augment: AugmentSettings | None,
        steps: int,
        device: torch.device,
    ) -> None:
        self._records, self._settings, self._augment = records, settings, augment
        self._steps, self._device = steps, device
        room = max(1, int(settings.cache_gb * 1e9 / (4 * settings.size**2)))
        self._parts = math.ceil(len(records) / room)
        epochs = math.ceil(steps * settings.batch / len(records))
        passes = min(settings.redraws, epochs) if augment or self._parts > 1 else 1
        self._rounds = min(self._parts * passes, steps)
        self._thread = ThreadPoolExecutor(1)
        self._coming: dict[int, Future[ImageCache]] = {}
        self._held: dict[int, ImageCache] = {}

    def at(self, step: int) -> ImageCache:
        number = step * self._rounds // self._steps
        if number not in self._held:
            self._held.clear()
            cache = self._coming.pop(number).result() if number in self._coming else self._fill(number)
            self._held[number] = replace(cache, pixels=cache.pixels.to(self._device))
            if number + 1 < self._rounds:
                self._coming[number + 1] = self._thread.submit(self._fill, number + 1)
        return self._held[number]

    def _fill(self, number: int) -> ImageCache:
        lap, part = divmod(number, self._parts)
        random = np.random.default_rng([self._settings.seed, lap])
        chosen = random.permutation(len(self._records))[part :: self._parts]
        seed = int(random.integers(2**30)) + part * len(self._records)
        return fill([self._records[index] for index in chosen], self._settings, self._augment, seed)
