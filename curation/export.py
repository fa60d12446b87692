"""Writing datasets for other tools."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal, get_args

from curation import dataset
from curation.dataset import CLASSES, SPLITS, Record
from curation.duplicates.groups import file_of
from curation.formats import coco, segments, voc, yolo
from curation.formats.annotations import Problem
from curation.media.archive import as_folder
from curation.media.listing import fold
from curation.settings import SourceSettings
from curation.sources import reading
from curation.sources.source import Source
from stokehold_core.atomic import new_folder
from stokehold_core.errors import UserError

Format = Literal["coco", "yolo", "voc"]
MaskFormat = Literal["yolo-seg", "png"]
# The folder of each format's images, and what writes their labels.
_WRITERS = {
    "coco": (coco.IMAGES, coco.write),
    "yolo": (yolo.IMAGES, yolo.write),
    "voc": (voc.IMAGES, voc.write),
    "yolo-seg": (yolo.IMAGES, segments.write_yolo),
    "png": ("images", segments.write_png),
}
MAX_STEM_BYTES = 200


def convert(path: Path, out: Path, to: Format, settings: SourceSettings) -> Source:
    """Write every readable image of a source, under its own name, in another format."""
    _require_outside(out, path)
    with as_folder(path) as folder, new_folder(out) as draft:
        (store := draft / "store").mkdir()
        source = reading.read(folder, settings, path.name, store)
        source.require_class_names()
        smoke = any(box.label == "smoke" for record in source.records for box in record.boxes)
        classes = CLASSES if smoke else CLASSES[:1]
        source.problems += [
            Problem("note", file_of(record), f"is not fully boxed for {name}, which {to} cannot say")
            for record in source.records
            for name in classes
            if to != "coco" and record.boxes and name not in record.labelled
        ]
        _write(draft, source.records, [_stem(record) for record in source.records], to, classes)
        if to == "yolo":
            yolo.write_index(draft, {"train": yolo.IMAGES}, classes)
        shutil.rmtree(store)
    return source


@dataclass(frozen=True)
class Export:
    """What `export` wrote, and what it left out.

    By source, the images that are not fully boxed and those that lack a mask; by class, the other boxes.
    """

    records: list[Record]
    classes: tuple[str, ...]
    images_left_out: Counter[str]
    boxes_left_out: Counter[str]
    unmasked: Counter[str]


def export(curated: Path, out: Path, to: Format | MaskFormat, classes: Sequence[str] | None = None) -> Export:
    """Write a folder for each split.

    Other tools take an image without boxes for background, so only images whose `classes` are all boxed are
    written, and in a format of masks only those whose boxes all have one.
    """
    _require_outside(out, curated)
    records = dataset.load(curated)
    as_masks = to in get_args(MaskFormat)
    if classes is None:
        classes = _default_classes(list(filter(segments.fully_masked, records)) if as_masks else records)
    if unknown := set(classes) - set(CLASSES):
        raise UserError(f"Cannot export the class {min(unknown)!r}: the classes are {' and '.join(CLASSES)}")
    wanted = tuple(name for name in CLASSES if name in classes)
    kept = [
        replace(
            record,
            boxes=tuple(box for box in record.boxes if box.label in wanted),
            labelled=wanted,
            present=(),
        )
        for record in records
        if set(wanted) <= set(record.labelled)
    ]
    if not kept:
        raise UserError(f"No image of {curated} is labelled for {' and '.join(wanted)}")
    written = list(filter(segments.fully_masked, kept)) if as_masks else kept
    if as_masks and not any(record.boxes for record in written):
        raise UserError(f"No image of {curated} has a mask for each of its boxes: only generated images do")
    if any(record.split is None for record in kept):
        raise UserError(f"{curated} is not split: use `stokehold convert`")
    parts: dict[str, list[Record]] = {split: [] for split in SPLITS}
    for record in written:
        # A test source is a benchmark of its own, and is never pooled with the test split.
        parts.setdefault(f"test-{record.source}" if record.role == "test" else str(record.split), []).append(
            record
        )
    with new_folder(out) as draft:
        for name, part in parts.items():
            _write(draft / name, part, [record.id for record in part], to, wanted)
        if to in ("yolo", "yolo-seg"):
            yolo.write_index(draft, {name: f"{name}/{yolo.IMAGES}" for name in parts}, wanted)
    boxes = Counter(box.label for record in records for box in record.boxes if box.label not in wanted)
    return Export(
        written, wanted, _by_source(records) - _by_source(kept), boxes, _by_source(kept) - _by_source(written)
    )


def _by_source(records: Sequence[Record]) -> Counter[str]:
    return Counter(record.source for record in records)


def _default_classes(records: Sequence[Record]) -> Sequence[str]:
    """Fire and smoke, unless the images in which smoke is unknown hold more boxes than smoke would add."""
    boxed = [record for record in records if "fire" in record.labelled]
    unknown = [record for record in boxed if "smoke" not in record.labelled]
    gained = sum(box.label == "smoke" for each in boxed if "smoke" in each.labelled for box in each.boxes)
    lost = sum(box.label == "fire" for record in unknown for box in record.boxes)
    return CLASSES if not unknown or gained > lost else CLASSES[:1]


def _write(
    folder: Path,
    records: Sequence[Record],
    stems: Sequence[str],
    to: Format | MaskFormat,
    classes: Sequence[str],
) -> None:
    subfolder, write_labels = _WRITERS[to]
    images = folder / subfolder
    images.mkdir(parents=True)
    placed = []
    uses: dict[str, int] = {}
    for record, stem in zip(records, stems, strict=True):
        name = stem
        while fold(name) in uses:
            uses[fold(stem)] += 1
            name = f"{stem}-{uses[fold(stem)]}"
        uses[fold(name)] = 1
        placed.append(
            replace(record, path=shutil.copyfile(record.path, images / f"{name}{record.path.suffix}"))
        )
    write_labels(folder, placed, classes)


def _stem(record: Record) -> str:
    """The image's own name, less what XML or a file system cannot hold, and clear of YOLO's class files."""
    stem = PurePosixPath(file_of(record)).stem
    stem += f"-{record.attributes['frame']:06}" if "frame" in record.attributes else ""
    stem = "".join(letter if letter.isprintable() and letter != "\\" else "_" for letter in stem)
    stem = stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore").strip()
    return f"{stem}-image" if not stem or yolo.CLASS_FILES.fullmatch(f"{stem}.txt") else stem


def _require_outside(out: Path, source: Path) -> None:
    if out.resolve().is_relative_to(source.resolve()):
        raise UserError(f"{out} is inside {source}, which is never changed: name a folder outside it")
