"""Ingest, duplicates and split, against FiftyOne's import and duplicate search, and at ten times the size."""

import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import cv2

from curation import dataset
from curation.curate import curate
from curation.duplicates.groups import file_of, join_near_duplicates
from curation.duplicates.thumbnail import load_thumbnails
from curation.media.listing import Listing
from curation.settings import CurateSettings, SourceSettings
from curation.sources.ingest import ingest

SMALL_IMAGES = 12
# Nine crops of this share of each side overlap too little to be duplicates of the image or of each other.
CROP = 0.55


def run(data: Path | None, small: bool) -> dict[str, float | str]:
    """`data/train` holds one folder for each source."""
    if data is None or not (data / "train").is_dir():
        return {"skipped": "needs --data DIR, with a folder for each real source in DIR/train"}
    with tempfile.TemporaryDirectory(prefix="stokehold-") as temporary:
        scratch = Path(temporary)
        for source in sorted(each for each in (data / "train").iterdir() if each.is_dir()):
            _copy(source, scratch / "one" / source.name, small)
            _tenfold(scratch / "one" / source.name, scratch / "ten" / source.name)
        before = _in_own_process(_curate, scratch / "one", scratch / "one-out")
        tenfold = _in_own_process(_curate, scratch / "ten", scratch / "ten-out")
        # The short run is timed on both sides of the long one, as a machine's speed drifts.
        after = _in_own_process(_curate, scratch / "one", scratch / "again")
        ours = {key: (before[key] + after[key]) / 2 for key in before}
        theirs = _in_own_process(_fiftyone, scratch / "one", scratch / "one-out")
        runs = {"ours": ours, "fiftyone": theirs, "tenfold": tenfold}
        return {
            **{f"{name}_{key}": value for name, figures in runs.items() for key, value in figures.items()},
            "ours_over_fiftyone_wall": ours["wall_s"] / theirs["wall_s"],
            "ours_over_fiftyone_cpu": ours["cpu_s"] / theirs["cpu_s"],
            "tenfold_growth_wall": tenfold["wall_s"] / ours["wall_s"],
            "tenfold_growth_cpu": tenfold["cpu_s"] / ours["cpu_s"],
            **_name_pairs(scratch / "one-out/ingested"),
        }


def _in_own_process(
    work: Callable[[Path, Path], dict[str, float]], sources: Path, out: Path
) -> dict[str, float]:
    """So that the peak memory is the work's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, sources, out).result()


def _stopwatch() -> Callable[[], dict[str, float]]:
    """Call it after the imports: neither side is charged for them."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return lambda: {
        "wall_s": time.perf_counter() - wall,
        "cpu_s": sum(os.times()[:4]) - cpu,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit,
    }


def _curate(sources: Path, out: Path) -> dict[str, float]:
    read = _stopwatch()
    folders = [out / "ingested" / source.name for source in sorted(sources.iterdir())]
    images = sum(
        ingest(sources / each.name, each, each.name, SourceSettings()).images_found for each in folders
    )
    ingest_cpu_s = read()["cpu_s"]
    records, _ = curate(None, folders, out / "curated", out / "splits.csv", CurateSettings())
    groups = Counter(record.group for record in records)
    counts = {"images": images, "groups": len(groups), "largest_group": max(groups.values())}
    return {**counts, **read(), "ingest_cpu_s": ingest_cpu_s}


def _fiftyone(sources: Path, out: Path) -> dict[str, float]:
    """FiftyOne's own importers, then `compute_near_duplicates` with its default network and input size.

    The ResNet-18 takes timm's weights in place of the zoo's: the work is the same.
    """
    os.environ |= {"FIFTYONE_DO_NOT_TRACK": "true", "FIFTYONE_DATABASE_DIR": str(out / "database")}
    os.environ.pop("FIFTYONE_DATABASE_URI", None)
    # As in a user's script: loaders started any other way would each import FiftyOne again.
    multiprocessing.set_start_method(None, force=True)
    import fiftyone as fo
    import fiftyone.brain as brain
    import timm
    from fiftyone.utils.torch import TorchImageModel, TorchImageModelConfig

    network = timm.create_model("resnet18.a1_in1k", pretrained=True)
    config = {"model": network, "image_min_dim": 224, "image_max_dim": 2048, "embeddings_layer": "<fc"}
    model = TorchImageModel(TorchImageModelConfig(config))
    formats = {each.name: dataset.load_info(each)["format"] for each in (out / "ingested").iterdir()}
    samples = fo.Dataset()
    read = _stopwatch()
    for name, kind in formats.items():
        _import(samples, sources / name, kind)
    import_wall_s = read()["wall_s"]
    brain.compute_near_duplicates(samples, model=model)
    return {"images": len(samples), **read(), "import_wall_s": import_wall_s}


def _import(samples: Any, folder: Path, kind: str) -> None:
    from fiftyone import types

    if kind == "voc":
        paths = {"data_path": "JPEGImages", "labels_path": "Annotations"}
        samples.add_dir(str(folder), types.VOCDetectionDataset, label_field="boxes", **paths)
    elif kind == "yolo":
        # Roboflow's data.yaml has paths that do not resolve, so each split is given by its folders.
        for images in folder.rglob("images"):
            paths = {"data_path": str(images), "labels_path": str(images.with_name("labels"))}
            samples.add_dir(dataset_type=types.YOLOv4Dataset, label_field="boxes", **paths)
    elif kind == "class-folders":
        samples.add_dir(str(folder), types.ImageClassificationDirectoryTree, label_field="folder")
    else:
        samples.add_dir(str(folder), types.ImageDirectory)


def _name_pairs(ingested: Path) -> dict[str, float]:
    """Roboflow's copies of an image share a name. How many such pairs does the picture alone group?"""
    figures = {}
    for folder in sorted(ingested.iterdir()):
        records = [replace(record, group=record.id) for record in dataset.load(folder)]
        names = [file_of(record).rpartition("/")[2].partition(".rf.") for record in records]
        if all(mark for _, mark, _ in names) and (pairs := _pairs(Counter(name for name, _, _ in names))):
            thumbnails = dict(zip((record.id for record in records), load_thumbnails(folder), strict=True))
            groups = [record.group for record in join_near_duplicates(records, thumbnails)]
            found = _pairs(Counter(zip((name for name, _, _ in names), groups, strict=True)))
            figures[f"{folder.name}_name_pairs"] = float(pairs)
            figures[f"{folder.name}_name_pairs_grouped_percent"] = 100 * found / pairs
            figures[f"{folder.name}_largest_group_percent"] = (
                100 * max(Counter(groups).values()) / len(groups)
            )
    return figures


def _pairs(sizes: Counter) -> int:
    return sum(size * (size - 1) // 2 for size in sizes.values())


def _copy(source: Path, target: Path, small: bool) -> None:
    listing = Listing(source)
    images = listing.images[:SMALL_IMAGES] if small else listing.images
    unused = {name.stem for name in listing.images} - {name.stem for name in images}
    for name in images + [name for name in listing.texts if name.stem not in unused]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def _tenfold(source: Path, target: Path) -> None:
    """The source, and nine more of it made of enlarged crops: other pictures, of like sizes and labels."""
    crops = dict(enumerate(product((0, 0.5, 1), repeat=2)))
    listing = Listing(source)
    for part in ("whole", *crops):
        shutil.copytree(source, target / str(part), copy_function=os.link)
    for name in listing.images:
        if (image := cv2.imread(str(source / name))) is None:
            continue
        height, width = image.shape[:2]
        for part, (across, down) in crops.items():
            x, y = int(across * (1 - CROP) * width), int(down * (1 - CROP) * height)
            crop = cv2.resize(image[y : y + int(CROP * height), x : x + int(CROP * width)], (width, height))
            (path := target / str(part) / name).unlink()
            path.write_bytes(cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes())
