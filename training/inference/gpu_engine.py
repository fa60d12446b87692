"""The GPU engine: PyTorch in half precision, in batches, replayed as CUDA graphs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.cuda_graphs import GraphedStep
from training.data.preprocessing import Input
from training.device import describe
from training.inference.onnx_export import DeployedNetwork
from training.inference.torch_runner import likeliest
from training.models.network import channels_last
from training.models.trained import Model

BATCH = 16
_SORTED_AT_ONCE = 4 * BATCH  # a batch holds one shape, so mixed shapes need more than a batch to choose from


class _Pixels(NamedTuple):
    images: Tensor


class GpuEngine:
    def __init__(self, model: Model, device: torch.device, half: bool = True) -> None:
        self._network = channels_last(DeployedNetwork(model.network), device)
        self._device, self._half = device, half
        self._records = device.type == "cuda" and model.network.decodes_on_device
        self._steps: dict[tuple[int, ...], Callable[[_Pixels], Tensor]] = {}
        self.precision = "float16" if half else "float32"
        self.name = f"PyTorch, {self.precision}, {describe(device)}"

    def run(self, inputs: Iterable[Input], many: bool) -> Iterator[tuple[Input, np.ndarray, np.ndarray]]:
        """Boxes and scores in the order of the inputs."""
        for chunk in batched(inputs, _SORTED_AT_ONCE):
            by_shape, rows = defaultdict(list), dict[int, np.ndarray]()
            for index, one in enumerate(chunk):
                by_shape[one.pixels.shape].append(index)
            for same in by_shape.values():
                for indices in batched(same, BATCH):
                    found = self._batch([chunk[index].pixels for index in indices], BATCH if many else 1)
                    rows.update(zip(indices, found, strict=False))
            yield from ((one, rows[index][:, :4], rows[index][:, 4:]) for index, one in enumerate(chunk))

    def _batch(self, images: list[np.ndarray], length: int) -> np.ndarray:
        """A short batch is filled up, so that one recording serves each shape."""
        pixels = np.stack(images + images[:1] * (length - len(images)))
        if pixels.shape not in self._steps:
            self._steps[pixels.shape] = GraphedStep(self._step) if self._records else self._step
        return self._steps[pixels.shape](_Pixels(torch.from_numpy(pixels).to(self._device))).cpu().numpy()

    def _step(self, batch: _Pixels) -> Tensor:
        half = torch.autocast(self._device.type, torch.float16, self._half, cache_enabled=False)
        with torch.no_grad():
            with half:
                raw = self._network.raw(batch.images)
            return torch.cat(likeliest(*self._network.network.decode(raw)), -1)
