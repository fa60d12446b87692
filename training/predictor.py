"""Runs a network on images of any shapes, in batches, and turns its outputs into detections."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from curation.dataset import Record
from curation.images import read_image
from training.detections import Detections
from training.device import in_threads, mixed_precision, pick_device, tune_process
from training.inputs import pad, resize
from training.networks.network import Network, channels_last
from training.settings import ModelSettings

MIN_SCORE = 0.001
MAX_CANDIDATES, MAX_DETECTIONS = 400, 100


class Input(NamedTuple):
    pixels: np.ndarray  # resized and padded
    scale: np.ndarray  # xyxy factors from the input's pixels to the image's
    limits: np.ndarray  # the image's width, height, width, height


class Predictor:
    def __init__(self, network: Network, settings: ModelSettings, device: torch.device | None = None) -> None:
        tune_process()
        self.settings, self.device = settings, device or pick_device()
        self.network = channels_last(network.fused(), self.device)
        self._batch = 32 if self.device.type == "cuda" else 8

    def __call__(self, image: np.ndarray) -> Detections:
        """Everything found in one RGB uint8 image, down to a score of 0.001."""
        return next(self.detect([(None, self.prepare(image))]))[1]

    def predict(self, records: Sequence[Record], progress: bool = False) -> dict[str, Detections]:
        """The same for each record, by its id."""
        found = self.detect(self.read(records))
        return dict(tqdm(found, "Predicting", len(records), unit="image", disable=not progress))

    def prepare(self, image: np.ndarray) -> Input:
        resized = resize(image, self.settings)
        limits = np.tile(image.shape[1::-1], 2)
        return Input(pad(resized, self.settings), limits / np.tile(resized.shape[1::-1], 2), limits)

    def read(self, records: Sequence[Record]) -> Iterator[tuple[str, Input]]:
        return in_threads(lambda record: (record.id, self.prepare(read_image(record.path))), records)

    def tensor(self, inputs: Sequence[Input]) -> Tensor:
        pixels = torch.from_numpy(np.stack([one.pixels for one in inputs])).to(self.device)
        return pixels.permute(0, 3, 1, 2) / 255

    def outputs[K](self, inputs: Iterable[tuple[K, Input]]) -> Iterator[tuple[list[K], list[Input], Any]]:
        """The network's raw outputs for batches of equal shape, in no fixed order."""
        waiting: dict[tuple[int, ...], list[tuple[K, Input]]] = defaultdict(list)
        for key, one in inputs:
            waiting[one.pixels.shape].append((key, one))
            if len(waiting[one.pixels.shape]) == self._batch:
                yield self._run(waiting.pop(one.pixels.shape))
        yield from map(self._run, waiting.values())

    def detect[K](self, inputs: Iterable[tuple[K, Input]]) -> Iterator[tuple[K, Detections]]:
        for keys, batch, raw in self.outputs(inputs):
            boxes, scores = self.network.decode(raw)
            classes = scores.shape[-1]
            best, index = scores.flatten(1).topk(min(MAX_CANDIDATES, scores[0].numel()))
            boxes = boxes.gather(1, (index // classes)[..., None].expand(-1, -1, 4))
            arrays = (tensor.cpu().numpy() for tensor in (boxes.double(), best.double(), index % classes))
            for key, one, *candidates in zip(keys, batch, *arrays, strict=True):
                yield key, self._suppress(Detections(*candidates), one)

    def _run[K](self, pairs: list[tuple[K, Input]]) -> tuple[list[K], list[Input], Any]:
        keys, batch = [key for key, _ in pairs], [one for _, one in pairs]
        with torch.no_grad(), mixed_precision(self.device):
            return keys, batch, self.network(self.tensor(batch))

    def _suppress(self, found: Detections, one: Input) -> Detections:
        boxes = np.clip(found.boxes * one.scale, 0, one.limits).round(2)
        found = Detections(boxes, found.scores.round(6), found.labels)
        found = found.where((found.scores >= MIN_SCORE) & (boxes[:, 2:] > boxes[:, :2]).all(1))
        if self.settings.kind == "cnn-svm":
            return found
        xywh = np.column_stack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]])
        kept = cv2.dnn.NMSBoxesBatched(
            xywh.tolist(), found.scores.tolist(), found.labels.tolist(), 0, self.settings.nms_iou
        )
        return found.where(np.array(kept, int)[:MAX_DETECTIONS])
