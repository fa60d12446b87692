"""A model as the CPU engine takes it, from either kind of file. Only a first run imports PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from safetensors import safe_open

from stokehold_core import installation
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import fingerprint
from training.digests import digest, library_versions
from training.inference.compile_cache import cached
from training.inference.int8.verdict import CALIBRATION_KEY, Calibration, Ranges, read_calibration
from training.models.description import Description, described, reading_model


@dataclass(frozen=True)
class OnnxModel:
    description: Description
    graph: Callable[[], bytes]  # ONNX, in float32
    key: str | None = None  # names the graph in the cache; None keeps it out
    ranges: Ranges = field(default_factory=dict)


def open_model(path: Path) -> OnnxModel:
    """A model's safetensors file, or the ONNX file that `export-model` made of it."""
    with reading_model(path):
        return _from_onnx(path) if is_onnx(path) else _from_weights(path)


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def _from_weights(path: Path) -> OnnxModel:
    with safe_open(path, "np") as file:
        description = described(path, file.metadata())
    model_digest = digest(path.read_bytes())
    key = digest(model_digest, _code())

    def export() -> bytes:
        from training.inference.onnx_export import onnx_graph
        from training.models.trained import Model

        model = Model.load(path)
        if digest(path.read_bytes()) != model_digest:  # or the cache would hold it under the old one's name
            raise UserError(f"{path} changed while it was in use: start again")
        return onnx_graph(model).SerializeToString()

    calibration = read_calibration(path, model_digest)
    graph = cache(lambda: cached(key, export))
    return OnnxModel(description, graph, key, calibration.ranges if calibration else {})


def _from_onnx(path: Path) -> OnnxModel:
    import onnx
    from google.protobuf.message import DecodeError

    content = path.read_bytes()
    try:
        graph = onnx.load_from_string(content)
    except DecodeError:
        raise UserError(f"{path} is not a Stokehold model: it is not ONNX, or is cut short") from None
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    stored = metadata.get(CALIBRATION_KEY)
    ranges = Calibration.model_validate_json(stored).ranges if stored else {}
    return OnnxModel(described(path, metadata), lambda: content, digest(content, _code()), ranges)


@cache
def _code() -> str:
    """Of what exports and compiles a model. Reading that code would add a third to `detect` on one image."""
    own = cached(
        digest(repr(installation.stamps())), lambda: fingerprint("training.inference.detector").encode()
    )
    return digest(own, *library_versions())
