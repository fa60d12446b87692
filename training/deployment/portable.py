"""A model as the CPU engine takes it, from either kind of file. Only a first run imports PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import Field, ValidationError
from safetensors import safe_open

from curation.errors import UserError
from curation.section import Section
from training.deployment.cache import cached, digest, source_digest
from training.description import Description, described, reading_model

CALIBRATION_KEY = "stokehold.int8"
# The lowest and highest input of each convolution, by the name of its node.
Ranges = Mapping[str, tuple[float, float]]


class Calibration(Section):
    """Whether 8-bit integers keep a model's accuracy. If they do not, there are no `ranges`."""

    model: str  # a digest of the model's file
    verdict: str
    measured: dict[str, float] = Field(default_factory=dict)
    ranges: Ranges = Field(default_factory=dict)


@dataclass(frozen=True)
class Portable:
    description: Description
    graph: Callable[[], bytes]  # ONNX, in float32
    key: str | None = None  # names the graph in the cache; None keeps it out
    ranges: Ranges = field(default_factory=dict)


def open_model(path: Path) -> Portable:
    """A model's safetensors file, or the ONNX file that `export-model` made of it."""
    with reading_model(path):
        return _from_onnx(path) if is_onnx(path) else _from_weights(path)


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def calibration_file(model_file: Path) -> Path:
    return model_file.with_suffix(".int8.json")


def read_calibration(model_file: Path, model_digest: str) -> Calibration | None:
    """The one beside the file, unless it was made for other weights."""
    if not (path := calibration_file(model_file)).exists():
        return None
    try:
        calibration = Calibration.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged: remove it, or run `stokehold calibrate` again") from None
    return calibration if calibration.model == model_digest else None


def _from_weights(path: Path) -> Portable:
    with safe_open(path, "np") as file:
        description = described(path, file.metadata())
    model_digest = digest(path.read_bytes())
    key = digest(model_digest, source_digest())

    def export() -> bytes:
        from training.deployment.export import onnx_graph
        from training.model import Model

        model = Model.load(path)
        if digest(path.read_bytes()) != model_digest:  # or the cache would hold it under the old one's name
            raise UserError(f"{path} changed while it was in use: start again")
        return onnx_graph(model).SerializeToString()

    calibration = read_calibration(path, model_digest)
    graph = cache(lambda: cached(key, export))
    return Portable(description, graph, key, calibration.ranges if calibration else {})


def _from_onnx(path: Path) -> Portable:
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
    return Portable(described(path, metadata), lambda: content, digest(content, source_digest()), ranges)
