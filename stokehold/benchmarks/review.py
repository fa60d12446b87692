"""How soon `review` opens, how its `mistakes` view ranks wrong labels, and the fit of that view's weights.

Labels of real images are corrupted on purpose. Half of the groups fit the weights, and the rest score them.
"""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from zlib import crc32

import numpy as np
from PIL import Image
from pycocotools import mask
from sklearn.linear_model import LogisticRegression

from curation import dataset
from curation.dataset import Box, Record
from curation.duplicates.groups import file_of, join_near_duplicates, merge_copies
from curation.review import suspects
from curation.review.suspects import PRIOR, ImagePredictions
from curation.settings import SourceSettings
from curation.sources import reading
from stokehold.model_files import READY
from stokehold.review.detectors import predictions_of
from stokehold.workspace import scaffold
from stokehold.workspace.paths import Paths
from training.inference.detector import Detector
from training.inference.int8.calibration import predict

Figures = dict[str, float | str]
Found = Mapping[str, ImagePredictions]
Rank = Callable[[Sequence[Record]], list[Record]]

SOURCES = ("kaggle-fire", "web-fire-voc", "fire-smoke-yolo", "no-fire", "more-no-fire")
KNOWN_MISLABEL = "non_fire.133.png"  # a forest fire
KINDS = tuple(suspects.WEIGHTS)
# An assumption: a slip misfiles an image or loses a box, but hardly ever draws one on nothing.
PRIORS = dict.fromkeys(KINDS, PRIOR) | dict.fromkeys(("boxed without fire", "invented box"), PRIOR / 10)
TRIALS, SMALL_IMAGES = 10, 200
FIRST = 100  # images that a person reviews at one go
OPENED_IMAGES = 13_000  # as many as the `paper` preset makes


def run(data: Path | None, small: bool) -> Figures:
    return opening(SMALL_IMAGES if small else OPENED_IMAGES) | ranking(data, small)


def opening(count: int) -> Figures:
    """On synthetic images with a box and a mask each, so that no model runs. All share one file."""
    flame = np.zeros((360, 640), np.uint8, order="F")
    flame[120:240, 280:360] = 1
    encoded = {"size": flame.shape, "counts": mask.encode(flame)["counts"].decode()}
    boxes = (Box("fire", (280, 120, 360, 240), mask=encoded),)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        scaffold.create(root := Path(temporary), "smoke")
        (images := Paths(root).synthetic / "images").mkdir(parents=True)
        Image.fromarray(flame * 255).save(file := images / "flame.jpg")
        record = Record("", file, 640, 360, "synthetic", "room", boxes, ("fire",), view="view")
        dataset.save(images.parent, (replace(record, id=str(number)) for number in range(count)))
        return {"opened_images": count, "open_first_s": _open_s(root), "open_again_s": _open_s(root)}


def _open_s(root: Path) -> float:
    """From the command's start until it prints its address, by when the port takes connections."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "stokehold", "review", "--no-browser", f"--port={port}"]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as review:
        if not any("images are at" in line for line in review.stdout or ()):
            raise subprocess.CalledProcessError(review.wait(), command)
        seconds = time.perf_counter() - started
        review.terminate()
        review.communicate()
    return seconds


def ranking(data: Path | None, small: bool) -> Figures:
    folders = [data / "train" / name for name in SOURCES[: 1 if small else None]] if data else []
    if not folders or not all(folder.is_dir() for folder in folders):
        return {"ranking": f"skipped: needs --data DIR, with {', '.join(SOURCES)} in DIR/train"}
    records = _read(folders)
    records = records[:: len(records) // SMALL_IMAGES] if small else records
    detector = Detector(READY)
    detections = predict(detector, records)
    return measure(
        records, {key: predictions_of(each, detector.thresholds) for key, each in detections.items()}
    )


def measure(records: Sequence[Record], found: Found) -> Figures:
    def rank(some: Sequence[Record]) -> list[Record]:
        probabilities = [suspects.mistake_probability(record, found[record.id]) for record in some]
        probabilities = suspects.demote_repeats(probabilities, [record.group for record in some])
        return [some[index] for index in np.argsort(np.negative(probabilities), kind="stable")]

    fitting, scoring = halves(records)
    weights = {f"fitted_{kind}": str(fit(kind, fitting, found)) for kind in KINDS}
    figures = {"images": len(records), **as_labelled(records, rank), **seeded(scoring, rank), **weights}
    return {name.replace(" ", "_"): value for name, value in figures.items()}


def halves(records: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """By a hash, so that a change to one group moves no other."""
    first = {record.group for record in records if crc32(record.group.encode()) % 2}
    return [r for r in records if r.group in first], [r for r in records if r.group not in first]


def as_labelled(records: Sequence[Record], rank: Rank) -> Figures:
    ranked = rank(records)
    ranks = [
        position for position, record in enumerate(ranked, 1) if file_of(record).endswith(KNOWN_MISLABEL)
    ]
    groups = [record.group for record in ranked[:FIRST]]
    return {
        "known_mislabel_rank": ranks[0] if ranks else "not among them",
        f"most_of_one_group_in_first_{FIRST}": max(map(groups.count, groups)),
    }


def seeded(records: Sequence[Record], rank: Rank) -> Figures:
    """Each kind of mistake is made in the prior's share of the images, all kinds at once."""
    ranks: dict[str, list[int]] = {kind: [] for kind in KINDS}
    for seed in range(TRIALS):
        random, kinds, mixed = np.random.default_rng(seed), {}, []
        for record in records:
            drawn = int(random.random() / PRIOR)
            wrong = corrupt(KINDS[drawn], record, records, random) if drawn < len(KINDS) else None
            if wrong:
                kinds[record.id] = KINDS[drawn]
            mixed.append(wrong or record)
        for position, record in enumerate(rank(mixed), 1):
            if record.id in kinds:
                ranks[kinds[record.id]].append(position)
    figures: Figures = {"scored_images": len(records)}
    for kind, own in {**ranks, "any": list(chain(*ranks.values()))}.items():
        if own:
            figures[f"{kind}_median_rank"] = float(np.median(own))
            figures[f"{kind}_percent_in_first_{FIRST}"] = 100 * float(np.mean(np.less_equal(own, FIRST)))
    return figures


def fit(kind: str, records: Sequence[Record], found: Found) -> tuple[float, ...]:
    """The labels as they are, against every image corrupted once and weighted down to the prior."""

    def rows(record: Record) -> list[Sequence[float]]:
        return [row for name, row in suspects.features(record, found[record.id]) if name == kind]

    random = np.random.default_rng(0)
    images = [own for record in records if (own := rows(record))]
    right = [row for own in images for row in own]
    corrupted = filter(None, (corrupt(kind, record, records, random) for record in records))
    wrong = [row for record in corrupted for row in rows(record)[-1:]]
    if not right or not wrong:
        return ()
    truth = np.repeat([0, 1], [len(right), len(wrong)])
    weight = PRIORS[kind] * len(images) / len(wrong)
    model = LogisticRegression().fit(np.array(right + wrong), truth, np.where(truth, weight, 1))
    return tuple(round(float(weight), 2) for weight in (*model.intercept_, *model.coef_[0]))


def corrupt(
    kind: str, record: Record, records: Sequence[Record], random: np.random.Generator
) -> Record | None:
    """The record with that mistake, a wrong box last; None if it cannot have it."""
    fires = _fires(record)
    if kind == "hidden fire":
        return replace(record, boxes=(), labelled=("fire",), present=()) if record.shows("fire") else None
    if kind == "absent fire":
        return replace(record, labelled=(), present=("fire",)) if record.shows("fire") is False else None
    if kind == "boxed without fire":
        return _with_anothers_boxes(record, records, random) if record.shows("fire") is False else None
    if not fires:
        return None
    chosen = fires[random.integers(len(fires))]
    rest = tuple(box for box in fires if box is not chosen)
    if kind == "missing box":
        return replace(record, boxes=rest) if rest else None
    corner, limits = np.array(chosen.xyxy[:2]), np.array([record.width, record.height])
    sides = chosen.xyxy[2:] - corner
    if kind == "shifted box":  # by a half to the whole of its size, in any direction
        angle = random.uniform(0, 2 * np.pi)
        corner = corner + sides * random.uniform(0.5, 1) * [np.cos(angle), np.sin(angle)]
    else:  # as large as a true one, anywhere
        corner, rest = random.random(2) * (limits - sides), tuple(fires)
    xyxy = np.clip([*corner, *(corner + sides)], 0, [*limits, *limits])
    overlap = suspects.iou(xyxy[None], np.array([box.xyxy for box in fires])).max()
    if (xyxy[2:] <= xyxy[:2]).any() or overlap > (0 if kind == "invented box" else suspects.MATCH_IOU):
        return None
    return replace(record, boxes=(*rest, Box("fire", tuple(xyxy))))


def _with_anothers_boxes(
    record: Record, records: Sequence[Record], random: np.random.Generator
) -> Record | None:
    """As when two label files are mixed up."""
    others = (records[index] for index in random.permutation(len(records)))
    if not (other := next((each for each in others if _fires(each)), None)):
        return None
    scale = np.tile([record.width / other.width, record.height / other.height], 2)
    boxes = tuple(Box("fire", tuple(np.multiply(box.xyxy, scale))) for box in _fires(other))
    return replace(record, boxes=boxes)


def _fires(record: Record) -> list[Box]:
    return [box for box in record.boxes if box.label == "fire"]


def _read(folders: Sequence[Path]) -> list[Record]:
    read = [
        reading.read(folder, SourceSettings(no_fire=folder.name.endswith("no-fire")), folder.name)
        for folder in folders
    ]
    records, _ = merge_copies([record for source in read for record in source.records])
    return join_near_duplicates(records, {key: each for s in read for key, each in s.thumbnails.items()})
