"""The improved YOLO on the fast path against plain YOLOv7-tiny, and what that path costs in accuracy."""

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from joblib import cpu_count

from curation.dataset import Record
from curation.media.images import read_image
from curation.settings import SourceSettings
from curation.sources import reading
from stokehold.model_files import READY
from stokehold.workspace import Workspace
from stokehold_core.errors import UserError
from training.data.preprocessing import prepare
from training.data.toy_images import toy_records
from training.evaluation.matches import match
from training.experiments.variants import PAPER_MODELS
from training.inference.cpu_engine import Precision
from training.inference.detections import Detections, Predictions
from training.inference.detector import Detector
from training.inference.int8.calibration import find_ranges, predict
from training.inference.nms import suppress
from training.inference.onnx_export import DeployedNetwork, onnx_graph
from training.inference.onnx_model import OnnxModel, open_model
from training.models.description import Description
from training.models.network import Network
from training.models.trained import Model
from training.settings import ModelSettings, YoloSettings

Figures = dict[str, float | str]
Finder = Callable[[np.ndarray], Detections]


def run(data: Path | None, small: bool) -> Figures:
    """Accuracy needs `data/bench/indoor`, and for the improved YOLO a workspace that has trained one."""
    torch.set_num_threads(cpu_count())  # as many as the fast path takes, whatever OMP_NUM_THREADS says
    size, rounds = (64, 2) if small else (640, 30)
    file = _trained()
    model = Model.load(file) if file else _untrained(PAPER_MODELS["yolov7-tiny-improved"])
    settings = model.description.settings.model_copy(update={"size": size})
    model = replace(model, description=model.description.model_copy(update={"settings": settings}))
    graph = onnx_graph(model).SerializeToString()
    portable = OnnxModel(model.description, lambda: graph, ranges=open_model(file).ranges if file else {})
    figures: Figures = {"weights": str(file or "random: run it in a trained workspace for their accuracy")}
    with tempfile.TemporaryDirectory() as folder:
        frames = _square_frames(Path(folder), size)
        figures |= _speeds(portable, frames, rounds)
        if torch.cuda.is_available():
            model.save(Path(folder, "model.safetensors"))
            detector = Detector(Path(folder, "model.safetensors"))
            figures["gpu"] = detector.engine.name
            figures["gpu_frames_per_s"] = _frames_per_s(detector, frames, 100 * rounds)

    if not data or not (indoor := data / "bench/indoor").is_dir():
        return figures | {"accuracy": "skipped: needs --data DIR, with boxed images in DIR/bench/indoor"}
    records = reading.read(indoor, SourceSettings(role="test")).records[: 4 if small else None]
    if file:
        figures |= _accuracy("", model, Detector(portable), records)
    return figures | _accuracy("ready_", Model.load(READY), Detector(READY), records)


def _speeds(model: OnnxModel, frames: Sequence[Record], rounds: int) -> Figures:
    """From a JPEG file to boxes after NMS, one frame at a time."""
    baseline = PAPER_MODELS["yolov7-tiny"].model_copy(update={"size": model.description.settings.size})
    chosen = Detector(model)
    finders: dict[str, Finder] = {"baseline": _eager(baseline.build(), baseline), "fast": chosen}
    # Any ranges will do to time int8 for weights that have none.
    ranged = replace(model, ranges=model.ranges or find_ranges(model, frames[:1]))
    others: tuple[Precision, ...] = ("float32", "bfloat16", "int8")
    for precision in others:
        if precision != chosen.engine.precision:
            with contextlib.suppress(UserError):  # this CPU has no bfloat16
                finders[precision] = Detector(ranged, precision=precision)
    milliseconds = _median_ms(finders, frames, rounds)
    plain, fast = milliseconds.pop("baseline"), milliseconds.pop("fast")
    return {
        "fast_path": chosen.engine.name,
        "baseline_ms": plain,
        "fast_ms": fast,
        "speedup": plain / fast,
        **{f"speedup_if_{precision}": plain / other for precision, other in milliseconds.items()},
        "folder_frames_per_s": _frames_per_s(chosen, frames, 4 * rounds),
    }


def _median_ms(finders: Mapping[str, Finder], frames: Sequence[Record], rounds: int) -> dict[str, float]:
    """They take turns, as a machine's speed drifts. Each turn's first frame only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in finders}
    for _ in range(max(1, rounds // 10)):
        for name, finder in finders.items():
            for number in range(min(rounds, 10) + 1):
                started = time.perf_counter()
                finder(read_image(frames[number % len(frames)].path))
                if number:
                    seconds[name].append(time.perf_counter() - started)
    return {name: 1000 * statistics.median(each) for name, each in seconds.items()}


def _frames_per_s(detector: Detector, frames: Sequence[Record], count: int) -> float:
    predict(detector, list(frames) * (count // len(frames) // 8 + 1))
    started = time.perf_counter()
    predict(detector, [frames[number % len(frames)] for number in range(count)])
    return count / (time.perf_counter() - started)


def _accuracy(prefix: str, model: Model, detector: Detector, records: Sequence[Record]) -> Figures:
    def ap50(predictions: Predictions) -> float:
        return 100 * match(records, predictions, detector.classes, "fire").ap50

    eager = _eager(model.network, model.description.settings)
    exact = ap50({record.id: eager(read_image(record.path)) for record in records})
    fast = ap50(predict(detector, records))
    return {
        f"{prefix}precision": detector.engine.precision,
        f"{prefix}float32_ap50": exact,
        f"{prefix}fast_ap50": fast,
        f"{prefix}ap50_lost": exact - fast,
    }


def _eager(network: Network, settings: ModelSettings) -> Finder:
    """Plain PyTorch in float32 with BatchNorm fused, between the same first and last steps."""
    deployed = DeployedNetwork(network)

    def find(image: np.ndarray) -> Detections:
        one = prepare(image, settings)
        # In PyTorch's usual layout, a plane for each channel.
        planes = torch.from_numpy(one.pixels).permute(2, 0, 1)[None].contiguous()
        with torch.inference_mode():
            boxes, scores = deployed(planes.permute(0, 2, 3, 1))
        return suppress(boxes[0].numpy(), scores[0].numpy(), one, settings)

    return find


def _trained() -> Path | None:
    """The workspace's first trained model that has the paper's improved architecture."""
    try:
        workspace = Workspace.find()
    except UserError:
        return None
    for file in sorted(workspace.models.glob("*.safetensors")):
        match open_model(file).description.settings:
            case YoloSettings(backbone="elan", neck="elan", pconv=True, attention="ca"):
                return file
    return None


def _untrained(settings: ModelSettings) -> Model:
    description = Description(settings=settings, thresholds={"fire": 0.5}, dataset="", pretrained=False)
    return Model(description, settings.build().eval())


def _square_frames(folder: Path, size: int) -> list[Record]:
    """A square is the most work that an input of this size can be."""
    records = toy_records(folder, 8, size, seed=0)
    for record in records:
        cv2.imwrite(str(record.path), cv2.resize(read_image(record.path), (size, size))[..., ::-1])
    return records
