"""Records a step of training or detection once as a CUDA graph, and replays it.

These networks are so small that launching their kernels from Python takes longer than running them.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

# cuDNN loads its kernels, and the optimizers make their state, in the first real steps.
_STEPS_BEFORE_RECORDING = 2


class GraphedStep[Batch: Iterable[Tensor]]:
    """Wraps a step that takes a named tuple of tensors. It is recorded again if their shapes change."""

    def __init__(self, step: Callable[[Batch], Tensor]) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()
        self._calls = 0
        self._recording: tuple[torch.cuda.CUDAGraph, Batch, Tensor] | None = None

    def __call__(self, batch: Batch) -> Tensor:
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_RECORDING:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._step(batch)
            torch.cuda.synchronize()
            return result
        if self._recording is None or _shapes(self._recording[1]) != _shapes(batch):
            graph, inputs = torch.cuda.CUDAGraph(), type(batch)(*(tensor.clone() for tensor in batch))
            with torch.cuda.graph(graph, stream=self._stream):
                self._recording = graph, inputs, self._step(inputs)
        graph, inputs, result = self._recording
        for recorded, tensor in zip(inputs, batch, strict=True):
            recorded.copy_(tensor)
        graph.replay()
        return result.clone()


def _shapes(batch: Iterable[Tensor]) -> list[torch.Size]:
    return [tensor.shape for tensor in batch]
