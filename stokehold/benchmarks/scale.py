"""The time and peak memory of whole commands, on a test source of 2,000 images and on one of 20,000."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from curation import dataset
from curation.dataset import Box, Record, Split
from stokehold.workspace.paths import Paths
from stokehold.workspace.scaffold import create
from training.inference.detections import load_predictions

COUNTS, SMALL_COUNTS = (2_000, 20_000), (20,)
WIDTH, HEIGHT = 320, 240
TRAINING_IMAGES = 40
# So small and brief a model keeps `predict` short. It is also the hardest to score: being unsure, it leaves
# as many weak detections in an image as are ever kept.
PARAMS = """sources: {}
models:
  yolo: {kind: yolo, backbone: mobilenet-small, neck: light, weights: random, size: 96, crop: 1, steps: 100}
"""


def run(data: Path | None, small: bool) -> dict[str, float | str]:
    """The images are drawn here, and `data` is not used."""
    figures: dict[str, float | str] = {"images": f"{WIDTH}x{HEIGHT} JPEGs with YOLO labels"}
    counts = SMALL_COUNTS if small else COUNTS
    for count in counts:
        with tempfile.TemporaryDirectory(prefix="stokehold-") as scratch:
            root = Path(scratch, "workspace")
            for step, (seconds, peak_mb) in _commands(root, count):
                figures |= {f"{step}_{count}_s": seconds, f"{step}_{count}_peak_mb": peak_mb}
            # Only at the end, since every later command would inherit this process's peak memory.
            if count == counts[-1]:
                figures |= _about_model(root)
    return figures


def _about_model(root: Path) -> dict[str, float]:
    model = Paths(root).model("yolo")
    found = load_predictions(model.predictions)[0].values()
    return {
        "model_ap50": json.loads(model.scores.read_bytes())["cameras"]["ap50"],
        "detections_per_image": float(np.mean([len(each.scores) for each in found])),
    }


def _commands(root: Path, count: int) -> Iterator[tuple[str, tuple[float, float]]]:
    create(root, "smoke")
    paths = Paths(root)
    paths.params.write_text(PARAMS, encoding="utf-8")
    for folder in (paths.synthetic, paths.augmented):
        folder.mkdir()
    dataset.save(paths.synthetic, _rendered(paths.synthetic / "images"))
    dataset.save(paths.augmented, [])
    _write_source(root.parent / "cameras", count)

    yield "add", _command(root, "add", str(root.parent / "cameras"), "--role", "test")
    yield "ingest", _command(root, "stage", "ingest", "cameras")
    yield "curate", _command(root, "stage", "curate")
    _command(root, "stage", "train", "yolo")
    yield "predict", _command(root, "stage", "predict", "yolo")
    yield "evaluate", _command(root, "stage", "evaluate", "yolo")
    paths.model("yolo").alarms.mkdir(parents=True)
    (paths.model("yolo").alarms / "details.json").write_text("{}")  # there are no clips
    yield "report", _command(root, "stage", "report")


def _command(root: Path, *arguments: str) -> tuple[float, float]:
    """Seconds from start to exit, and the peak resident MB of the largest of its processes."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "stokehold", *arguments]
        process = subprocess.Popen(command, cwd=root, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"stokehold {' '.join(arguments)} failed: {log.read()[-2000:]}")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _write_source(folder: Path, count: int) -> None:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "classes.txt").write_text("fire\n")
    random = np.random.default_rng(1)
    for number in range(count):
        flames = _draw(folder / f"images/{number}.jpg", random, number % 4 < 3)
        rows = [
            f"0 {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} {(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\n"
            for x1, y1, x2, y2 in (flame.xyxy for flame in flames)
        ]
        (folder / f"labels/{number}.txt").write_text("".join(rows))


def _rendered(folder: Path) -> Iterator[Record]:
    """A few images in the place of the generator's, so that there is something to train and validate on."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(TRAINING_IMAGES):
        name = f"drawn-{number}"
        path = folder / f"{name}.jpg"
        split: Split = "train" if number % 2 else "val"
        flames = _draw(path, random, True)
        yield Record(
            name, path, WIDTH, HEIGHT, dataset.SYNTHETIC, name, flames, ("fire",), split=split, view=name
        )


def _draw(path: Path, random: np.random.Generator, burning: bool) -> tuple[Box, ...]:
    """Random blotches, so that no two images are duplicates, and an orange ellipse as the flame."""
    image = cv2.resize(random.integers(160, size=(12, 16, 3), dtype=np.uint8), (WIDTH, HEIGHT))
    flames = []
    if burning:
        across, up, x, y = random.integers((12, 12, 40, 40), (40, 40, WIDTH - 40, HEIGHT - 40)).tolist()
        for share, colour in ((1.0, (20, 120, 255)), (0.6, (170, 240, 255))):
            cv2.ellipse(image, (x, y), (int(across * share), int(up * share)), 0, 0, 360, colour, -1)
        flames.append(Box("fire", (x - across, y - up, x + across, y + up)))
    cv2.imwrite(str(path), image)
    return tuple(flames)
