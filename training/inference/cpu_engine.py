"""The CPU engine: OpenVINO, with the graph compiled for each shape of input."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
import openvino

from stokehold_core.errors import UserError
from training.data.preprocessing import Input
from training.digests import digest
from training.inference.compile_cache import cached
from training.inference.onnx_model import OnnxModel

Precision = Literal["auto", "int8", "bfloat16", "float32"]
# Each stream has its own working memory, for each shape.
MAX_STREAMS = 8


@cache
def core() -> openvino.Core:
    """One for the life of the process, so that its CPU plugin is never unloaded under a running thread."""
    return openvino.Core()


class CpuEngine:
    """`auto` is int8 if the model was shown to bear it, else bfloat16 if it suits the model and the CPU."""

    def __init__(self, model: OnnxModel, threads: int, precision: Precision = "auto") -> None:
        self._model, self._threads = model, threads
        self._compiled: dict[tuple[tuple[int, ...], int], openvino.CompiledModel] = {}
        native = core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
        if precision == "int8" and not model.ranges:
            raise UserError(
                "This model has not been shown to keep its accuracy in int8: `stokehold calibrate`"
            )
        if precision == "bfloat16" and not native:
            raise UserError("This CPU has no bfloat16 instructions")
        worth_it = native and not model.description.settings.magnifies_rounding
        halved = precision == "bfloat16" or (precision != "float32" and worth_it)
        self._floats = "bf16" if halved else "f32"
        self._int8 = bool(model.ranges) and precision in ("auto", "int8")
        self.precision = "int8" if self._int8 else "bfloat16" if halved else "float32"
        self.name = f"OpenVINO, {self.precision}, {threads} thread{'s' * (threads > 1)}"

    def run(self, inputs: Iterable[Input], many: bool) -> Iterator[tuple[Input, np.ndarray, np.ndarray]]:
        """Boxes and scores, in order. One image takes all the threads; `many` run side by side."""
        streams = min(self._threads, MAX_STREAMS) if many else 1
        running: deque[tuple[Input, openvino.InferRequest]] = deque()
        for one in inputs:
            request = self._network((1, *one.pixels.shape), streams).create_infer_request()
            request.start_async(one.pixels[None])
            running.append((one, request))
            if len(running) > 2 * streams:
                yield _finished(*running.popleft())
        while running:
            yield _finished(*running.popleft())

    def _network(self, shape: tuple[int, ...], streams: int) -> openvino.CompiledModel:
        """A fixed shape runs about a third faster than an open one, and `pad` leaves few of them."""
        if (shape, streams) not in self._compiled:
            settings: dict[str, Any] = {
                "INFERENCE_PRECISION_HINT": self._floats,
                "INFERENCE_NUM_THREADS": self._threads,
                "NUM_STREAMS": str(streams),
                "ENABLE_CPU_PINNING": False,  # or every process would crowd onto the first cores
                "ENABLE_HYPER_THREADING": streams > 1,
            }

            def compiled() -> openvino.CompiledModel:
                content = self._graph
                try:
                    graph = core().read_model(content)
                    graph.reshape(list(shape))
                    return core().compile_model(graph, "CPU", settings)
                except RuntimeError as error:
                    raise UserError(f"OpenVINO cannot run the model: {error}") from None

            if self._model.key is None:
                network = compiled()
            else:
                # A home folder may be shared by machines with different CPUs.
                machine = openvino.get_version(), np.show_config("dicts")["SIMD Extensions"]
                ranges = self._model.ranges if self._int8 else None
                key = digest(self._model.key, repr((shape, self._floats, ranges, machine)))
                stored = cached(key, lambda: compiled().export_model().getvalue())
                network = core().import_model(stored, "CPU", settings)
            self._compiled[shape, streams] = network
        return self._compiled[shape, streams]

    @cached_property
    def _graph(self) -> bytes:
        if not self._int8:
            return self._model.graph()
        import onnx

        from training.inference.int8.quantisation import quantised

        return quantised(onnx.load_from_string(self._model.graph()), self._model.ranges).SerializeToString()


def _finished(one: Input, request: openvino.InferRequest) -> tuple[Input, np.ndarray, np.ndarray]:
    request.wait()
    return one, request.get_tensor("boxes").data[0].copy(), request.get_tensor("scores").data[0].copy()
