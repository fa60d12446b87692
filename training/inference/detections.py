"""What a model found in one image, and the file that holds that for a dataset."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stokehold_core.atomic import atomic_write
from stokehold_core.checksum import checksum
from stokehold_core.errors import UserError

FIRE = 0


@dataclass(frozen=True)
class Detections:
    """Highest score first. A classifier gives one box, the whole image."""

    boxes: np.ndarray  # (n, 4) xyxy in the image's own pixels
    scores: np.ndarray  # (n,)
    labels: np.ndarray  # (n,) class numbers

    def where(self, kept: np.ndarray) -> "Detections":
        return Detections(self.boxes[kept], self.scores[kept], self.labels[kept])

    def above(self, thresholds: Mapping[str, float]) -> "Detections":
        """Those that reach their class's threshold; `thresholds` is in the order of the classes."""
        return self.where(self.scores >= np.array(list(thresholds.values()))[self.labels])

    def rows(self) -> list[tuple[list[float], float, int]]:
        return list(zip(self.boxes.tolist(), self.scores.tolist(), self.labels.tolist(), strict=True))

    @property
    def fire_score(self) -> float:
        """How sure the model is that the image shows any fire."""
        return float(self.scores[self.labels == FIRE].max(initial=0))


Predictions = Mapping[str, Detections]


def model_digest(model_file: Path) -> str:
    """Ties predictions to the model that made them."""
    return checksum(model_file)[:16]


def save_predictions(path: Path, predictions: Predictions, model: Mapping[str, Any]) -> None:
    """One image at a time, since as Python's lists the rows would take ten times their room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    head = {"model": model, "columns": ["x1", "y1", "x2", "y2", "score", "class"]}
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(f'{json.dumps(head).removesuffix("}")}, "images": {{')
        for number, (key, found) in enumerate(predictions.items()):
            rows = [[*box, score, label] for box, score, label in found.rows()]
            file.write(f"{', ' * (number > 0)}{json.dumps(key)}: {json.dumps(rows)}")
        file.write("}}")


def load_predictions(path: Path) -> tuple[Predictions, dict[str, Any]]:
    """The detections by record id, and the description of the model that made them."""
    import ijson  # it reads one image at a time. Not at the top, as detection runs without it

    try:
        with path.open("rb") as file:
            (model,) = islice(ijson.items(file, "model", use_float=True), 1)
            file.seek(0)
            images = ijson.kvitems(file, "images", use_float=True)
            tables = {key: np.reshape(rows, (-1, 6)) for key, rows in images}
    except (OSError, ValueError, ijson.JSONError) as error:
        raise UserError(f"Cannot read the predictions {path}: {str(error).splitlines()[0]}") from None
    return {key: Detections(t[:, :4], t[:, 4], t[:, 5].astype(int)) for key, t in tables.items()}, model
