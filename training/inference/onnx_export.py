"""A model as one ONNX graph, from uint8 pixels to decoded candidates."""

import io
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from stokehold_core.atomic import atomic_write
from training.digests import digest
from training.inference.int8.verdict import CALIBRATION_KEY, read_calibration
from training.models.description import KEY
from training.models.network import Network
from training.models.trained import Model

OPSET = 17
_TRACED_SIDES = 64, 96  # for a network that takes any shape: small, and unequal


class DeployedNetwork(nn.Module):
    """(N, H, W, 3) uint8 RGB to (N, P, 4) boxes and (N, P, classes) scores."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network.fused()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.decode(self.raw(images))

    def raw(self, images: Tensor) -> Any:
        return self.network(images.permute(0, 3, 1, 2).float() / 255)


def onnx_graph(model: Model) -> onnx.ModelProto:
    """The batch may have any length. If the model keeps an image's shape, so may the padded sides."""
    settings = model.description.settings
    any_shape = settings.keeps_shape
    sides = _TRACED_SIDES if any_shape else (settings.size, settings.size)
    axes = {0: "batch", 1: "height", 2: "width"} if any_shape else {0: "batch"}
    written: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), _Exportable():
        torch.onnx.export(
            DeployedNetwork(model.network).eval(),
            (torch.zeros(1, *sides, 3, dtype=torch.uint8),),
            written,
            input_names=["images"],
            output_names=["boxes", "scores"],
            dynamic_axes={"images": axes},
            opset_version=OPSET,
            dynamo=False,  # it would add many seconds to a model's first run
        )
    graph = onnx.load_from_string(written.getvalue())
    for output, width in zip(graph.graph.output, (4, len(settings.classes)), strict=True):
        shape: list[str | int] = ["batch", "candidates", width]
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, shape))
    onnx.helper.set_model_props(graph, {KEY: model.description.model_dump_json()})
    return graph


def export(model_file: Path, onnx_file: Path) -> None:
    """The file also holds the model's calibration, if it has one, and so is all that `detect` needs."""
    graph = onnx_graph(Model.load(model_file))
    if calibration := read_calibration(model_file, digest(model_file.read_bytes())):
        graph.metadata_props.add(key=CALIBRATION_KEY, value=calibration.model_dump_json())
    onnx_file.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(onnx_file) as partial:
        partial.write_bytes(graph.SerializeToString())


class _Exportable(TorchFunctionMode):
    """Swaps in equivalents of what ONNX lacks, or what the exporter would tie to the traced shape."""

    def __torch_function__(
        self, function: Callable, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function is Tensor.unflatten:
            x, axis, sizes = args
            shape = list(x.shape)
            return x.reshape(*shape[:axis], *sizes, *shape[axis:][1:])
        if function is functional.adaptive_avg_pool2d and int(args[1]) > 1:
            return _pooled(args[0], int(args[1]), torch.mean)
        if function in (functional.adaptive_max_pool2d, functional.adaptive_max_pool2d_with_indices):
            return _pooled(args[0], int(args[1]), torch.amax)
        return function(*args, **(kwargs or {}))


def _pooled(x: Tensor, cells: int, reduce: Callable[..., Tensor]) -> Tensor:
    """Adaptive pooling to `cells` a side. ONNX has it only where they divide the map evenly."""
    side = int(x.shape[-1])
    spans = [(cell * side // cells, math.ceil((cell + 1) * side / cells)) for cell in range(cells)]
    x = torch.cat([reduce(x[:, :, start:end], 2, keepdim=True) for start, end in spans], 2)
    return torch.cat([reduce(x[:, :, :, start:end], 3, keepdim=True) for start, end in spans], 3)
