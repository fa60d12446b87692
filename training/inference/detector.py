"""A model file, ready to run on images by the fastest path that is accurate."""

import ctypes
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from joblib import cpu_count

from stokehold_core.errors import UserError
from training.data.preprocessing import Input, prepare
from training.inference.cpu_engine import CpuEngine, Precision
from training.inference.detections import Detections
from training.inference.nms import suppress
from training.inference.onnx_model import OnnxModel, is_onnx, open_model

if TYPE_CHECKING:
    from training.inference.gpu_engine import GpuEngine


class Detector:
    """Call it from one thread at a time. `threads` limits the CPU threads that run the network.

    It takes a GPU if there is one, unless `gpu` is false, the file is ONNX or `precision` is a CPU's.
    """

    def __init__(
        self,
        path: Path | OnnxModel,
        threads: int | None = None,
        precision: Precision = "auto",
        gpu: bool = True,
    ) -> None:
        model = path if isinstance(path, OnnxModel) else open_model(path)
        self.settings, self.threads = model.description.settings, threads or cpu_count()
        self.thresholds: dict[str, float] = dict(model.description.thresholds)
        self.classes: list[str] = list(self.thresholds)
        on_gpu = _gpu_engine(path, precision) if gpu and isinstance(path, Path) else None
        self.engine = on_gpu or CpuEngine(model, self.threads, precision)

    def __call__(self, image: np.ndarray) -> Detections:
        """Everything found in one RGB uint8 image, down to a score of 0.001: see `Detections.above`."""
        return self.batch([image])[0]

    def batch(self, images: Sequence[np.ndarray]) -> list[Detections]:
        """The same for several images of any shapes, in their order."""
        return list(self._detect(map(self.prepare, images), many=len(images) > 1))

    def prepare(self, image: np.ndarray, size: tuple[int, int] | None = None) -> Input:
        """`size` is the width and height that boxes are wanted for, if `image` is a smaller copy."""
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise UserError(f"An image must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}")
        return prepare(image, self.settings, size)

    def each[T](
        self, items: Iterable[T], load: Callable[[T], Input | None], many: bool = True
    ) -> Iterator[tuple[T, Detections]]:
        """Any number of items, in order. Threads `load` them ahead, and one that gives None is left out."""
        waiting: deque[T] = deque()

        def inputs() -> Iterator[Input]:
            for item, one in _ahead(load, items, self.threads):
                if one is not None:
                    waiting.append(item)
                    yield one

        for found in self._detect(inputs(), many):
            yield waiting.popleft(), found

    def _detect(self, inputs: Iterable[Input], many: bool) -> Iterator[Detections]:
        for one, boxes, scores in self.engine.run(inputs, many):
            if np.isnan(scores).any():  # they would reach no threshold, and so pass for no fire
                raise UserError(f"The model gives scores that are not numbers ({self.engine.name})")
            yield suppress(boxes, scores, one, self.settings)


def _gpu_engine(path: Path, precision: Precision) -> "GpuEngine | None":
    if is_onnx(path) or precision not in ("auto", "float32"):
        return None
    try:
        ctypes.CDLL("libcuda.so.1")  # importing PyTorch to ask would take longer than all the rest
    except OSError:
        return None
    from training.device import pick_device
    from training.inference.gpu_engine import GpuEngine
    from training.models.trained import Model

    device = pick_device()
    return GpuEngine(Model.load(path), device, precision == "auto") if device.type == "cuda" else None


def _ahead[T, R](function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[tuple[T, R]]:
    """Each item with its result, worked out in threads that stay only a few items ahead."""
    started: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            started.append((item, pool.submit(function, item)))
            if len(started) > 2 * threads:
                first, future = started.popleft()
                yield first, future.result()
        yield from ((item, future.result()) for item, future in started)
