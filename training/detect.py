"""A trained model on a user's image, or on every image under a folder."""

from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from curation.errors import UserError
from curation.images import IMAGE_SUFFIXES, read_image
from training.device import in_threads
from training.model import Model
from training.predictor import Input


class Findings(NamedTuple):
    files: list[dict[str, Any]]  # {"file", "detections": [{"label", "score", "box"}]}, in order of name
    unreadable: list[str]  # why each of the others was set aside


def image_files(path: Path) -> list[Path]:
    """The file itself, or the folder's images. Hidden files and folders are passed over."""
    if not path.exists():
        raise UserError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in IMAGE_SUFFIXES
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise UserError(f"{path} holds no images")
    return files


def detect(model: Model, files: list[Path], threshold: float | None = None) -> Findings:
    """`threshold` replaces the model's own for every class. It is an error if no file can be read."""
    thresholds = model.description.thresholds
    if threshold is not None:
        thresholds = dict.fromkeys(thresholds, threshold)
    predictor, classes = model.predictor, list(thresholds)
    unreadable: dict[Path, str] = {}

    def read(file: Path) -> tuple[Path, Input] | None:
        try:
            return file, predictor.prepare(read_image(file))
        except UserError as error:
            unreadable[file] = str(error)
            return None

    inputs = tqdm(in_threads(read, files), "Detecting", len(files), unit="image", delay=2, leave=False)
    found = {
        file: detections.above(thresholds) for file, detections in predictor.detect(filter(None, inputs))
    }
    if not found:
        others = f"; nor any of the other {len(files) - 1}" if len(files) > 1 else ""
        raise UserError(unreadable[files[0]] + others)
    listed = [
        {
            "file": str(file),
            "detections": [
                {"label": classes[label], "score": score, "box": box}
                for box, score, label in found[file].rows()
            ],
        }
        for file in files
        if file in found
    ]
    return Findings(listed, [unreadable[file] for file in sorted(unreadable)])
