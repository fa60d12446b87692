"""Runs a network that is in memory, in PyTorch: for validation, scoring and Grad-CAM.

A model's file is run faster by `Detector`, which first has to compile it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from curation.dataset import Record
from training.data.preprocessing import Input, prepare, read_input
from training.device import in_threads, mixed_precision, pick_device, tune_process
from training.inference.detections import Detections
from training.inference.nms import MAX_CANDIDATES, suppress
from training.models.network import Network, channels_last


class TorchRunner:
    def __init__(self, network: Network, device: torch.device | None = None) -> None:
        tune_process()
        self.settings, self.device = network.settings, device or pick_device()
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
        return prepare(image, self.settings)

    def read(self, records: Sequence[Record]) -> Iterator[tuple[str, Input]]:
        return in_threads(lambda record: (record.id, read_input(record, self.settings)), records)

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
            arrays = (tensor.cpu().numpy() for tensor in likeliest(*self.network.decode(raw)))
            for key, one, boxes, scores in zip(keys, batch, *arrays, strict=True):
                yield key, suppress(boxes, scores, one, self.settings)

    def _run[K](self, pairs: list[tuple[K, Input]]) -> tuple[list[K], list[Input], Any]:
        keys, batch = [key for key, _ in pairs], [one for _, one in pairs]
        with torch.no_grad(), mixed_precision(self.device):
            return keys, batch, self.network(self.tensor(batch))


def likeliest(boxes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Only the candidates that `suppress` would look at, so that no more have to leave a GPU."""
    index = scores.amax(-1, keepdim=True).topk(min(MAX_CANDIDATES, scores.shape[1]), 1).indices
    return boxes.take_along_dim(index, 1), scores.take_along_dim(index, 1)
