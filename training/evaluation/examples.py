"""Pictures of a source's worst misses and false alarms, and of where the model looks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from curation.dataset import Record
from curation.media.large_images import read_bounded
from training.data.ground_truth import must_find_fire
from training.evaluation.gradcam import grad_cam
from training.inference.detections import FIRE, Predictions
from training.models.trained import Model
from training.settings import EvaluateSettings

LONGER_SIDE = 384
TRUE_COLOUR, FOUND_COLOUR = (40, 220, 70), (255, 40, 40)


def illustrate(
    records: Sequence[Record],
    predictions: Predictions,
    model: Model,
    settings: EvaluateSettings,
    folder: Path,
) -> dict[str, list[dict[str, Any]]]:
    """Write one source's pictures into `folder/pictures`, and list them with paths relative to `folder`."""
    threshold = model.description.thresholds["fire"]
    scores = {record.id: predictions[record.id].fire_score for record in records}
    ranked = sorted(records, key=lambda record: scores[record.id])
    fires = [record for record in ranked if must_find_fire(record)]
    missed = [record for record in fires if scores[record.id] < threshold]
    alarms = [r for r in reversed(ranked) if r.shows("fire") is False and scores[r.id] >= threshold]
    # From the surest fire downwards; with no fire, what came nearest to being taken for one.
    candidates = (fires or ranked)[::-1]
    stride = max(1, len(fires) // max(1, settings.heatmaps))
    chosen = {
        "misses": _varied(missed, settings.examples),
        "false_alarms": _varied(alarms, settings.examples),
        "heatmaps": candidates[::stride][: settings.heatmaps],
    }
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    listed: dict[str, list[dict[str, Any]]] = {kind: [] for kind in chosen}
    for kind, part in chosen.items():
        for number, record in enumerate(part, 1):
            full = read_bounded(record.path)
            image = _shrunk(full)
            if kind == "heatmaps":
                image = _tinted(image, _shrunk(grad_cam(model.runner, full)))
            found = predictions[record.id]
            shown = (found.labels == FIRE) & (found.scores >= threshold)
            boxes = found.boxes[shown].tolist() if model.description.settings.draws_boxes else []
            name = f"pictures/{record.source}-{kind}-{number}.jpg"
            Image.fromarray(_boxed(image, record, boxes)).save(folder / name, quality=80)
            listed[kind].append({"id": record.id, "picture": name, "score": round(scores[record.id], 4)})
    return listed


def _varied(records: list[Record], count: int) -> list[Record]:
    """The first of each group before the second of any, or one bad scene would fill the list."""
    seen: dict[str, int] = {}
    turns = {}
    for record in records:
        turns[record.id] = seen[record.group] = seen.get(record.group, 0) + 1
    return sorted(records, key=lambda record: turns[record.id])[:count]


def _tinted(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    opacity = 0.2 + 0.4 * heat[..., None]
    return (image * (1 - opacity) + colours * opacity).astype(np.uint8)


def _shrunk(image: np.ndarray) -> np.ndarray:
    scale = min(1.0, LONGER_SIDE / max(image.shape[:2]))
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _boxed(image: np.ndarray, record: Record, found: list[list[float]]) -> np.ndarray:
    scale = max(image.shape[:2]) / max(record.width, record.height)
    true = [list(box.xyxy) for box in record.boxes if box.label == "fire"]
    for boxes, colour in ((true, TRUE_COLOUR), (found, FOUND_COLOUR)):
        for box in boxes:
            x1, y1, x2, y2 = (round(value * scale) for value in box)
            cv2.rectangle(image, (x1, y1), (x2, y2), colour, 2)
    return image
