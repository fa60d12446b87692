"""Finds a model's ranges for int8 on training images, and keeps them if validation bears them out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from joblib import cpu_count

from curation.dataset import Record
from stokehold_core.atomic import atomic_write
from training.data.ground_truth import fully_boxed, scored_boxes
from training.data.preprocessing import read_input
from training.digests import digest
from training.evaluation.matches import match
from training.inference.cpu_engine import core
from training.inference.detections import Predictions
from training.inference.detector import Detector
from training.inference.int8.quantisation import quantisable
from training.inference.int8.verdict import Calibration, Ranges, calibration_file
from training.inference.onnx_export import onnx_graph
from training.inference.onnx_model import OnnxModel
from training.models.trained import Model

RANGE_IMAGES, CHECK_IMAGES = 48, 500
# With fewer boxes, or a model that finds next to none, equal scores would prove nothing.
MIN_BOXES, MIN_AP50 = 50, 10.0
# The second keeps thresholds meaningful: AP50 alone would not see every score move together.
MAX_AP50_LOSS, MAX_SCORE_SHIFT = 0.5, 0.02
_COVERED = 0.9  # the share of images whose extremes a range takes in


def calibrate(model_file: Path, records: Sequence[Record]) -> Calibration:
    """Write the verdict beside the model, where `Detector` looks for it. The test split is never read."""
    calibration = _calibration(Model.load(model_file), digest(model_file.read_bytes()), records)
    with atomic_write(calibration_file(model_file)) as partial:
        partial.write_text(calibration.model_dump_json(), encoding="utf-8")
    return calibration


def find_ranges(model: OnnxModel, records: Sequence[Record]) -> Ranges:
    inputs = {node.name: node.input[0] for node in quantisable(onnx.load_from_string(model.graph()))}
    graph = core().read_model(model.graph())
    graph.add_outputs(sorted(set(inputs.values())))
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": cpu_count()}
    network, extremes = core().compile_model(graph, "CPU", settings), []
    for record in _spread(records, RANGE_IMAGES):
        seen = network(read_input(record, model.description.settings).pixels[None])
        extremes.append([(-seen[name].min(), seen[name].max()) for name in inputs.values()])
    ends = np.quantile(np.array(extremes, float), _COVERED, axis=0).round(4).tolist()
    return {name: (-below, above) for name, (below, above) in zip(inputs, ends, strict=True)}


def predict(detector: Detector, records: Sequence[Record]) -> Predictions:
    found = detector.each(records, lambda record: read_input(record, detector.settings))
    return {record.id: detections for record, detections in found}


def _calibration(model: Model, name: str, records: Sequence[Record]) -> Calibration:
    settings = model.description.settings
    training = [record for record in records if record.split == "train"]
    checked = _spread([r for r in records if r.split == "val" and fully_boxed(r, "fire")], CHECK_IMAGES)
    if settings.magnifies_rounding:
        return Calibration(model=name, verdict="int8 is not used: this network is too light to gain by it")
    if not training or sum(len(scored_boxes(record, "fire")) for record in checked) < MIN_BOXES:
        needs = f"training images, and {MIN_BOXES} fire boxes in the validation split"
        return Calibration(model=name, verdict=f"int8 is not used: checking it takes {needs}")

    graph = onnx_graph(model).SerializeToString()
    exported = OnnxModel(model.description, lambda: graph)
    exact = predict(Detector(exported, precision="float32"), checked)
    ap50 = 100 * match(checked, exact, settings.classes, "fire").ap50
    measured = {"images": len(checked), "float32_ap50": round(ap50, 2)}
    if ap50 < MIN_AP50:
        verdict = f"int8 is not used: an AP50 of {ap50:.1f} is too low to check it by"
        return Calibration(model=name, verdict=verdict, measured=measured)

    ranges = find_ranges(exported, training)
    rounded = predict(Detector(replace(exported, ranges=ranges)), checked)
    int8_ap50 = 100 * match(checked, rounded, settings.classes, "fire").ap50
    shift = float(np.mean([abs(rounded[key].fire_score - exact[key].fire_score) for key in exact]))
    holds = ap50 - int8_ap50 <= MAX_AP50_LOSS and shift <= MAX_SCORE_SHIFT
    return Calibration(
        model=name,
        verdict=f"int8 is {'used' if holds else 'not used'}: on {len(checked)} validation images AP50 goes "
        f"from {ap50:.1f} to {int8_ap50:.1f}, and scores move by {shift:.3f}",
        measured=measured | {"int8_ap50": round(int8_ap50, 2), "score_shift": round(shift, 4)},
        ranges=ranges if holds else {},
    )


def _spread(records: Sequence[Record], count: int) -> list[Record]:
    """At most `count`, evenly over the list and so over its sources."""
    return [records[index] for index in np.linspace(0, len(records) - 1, min(count, len(records)), dtype=int)]
