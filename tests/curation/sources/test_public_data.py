"""Public datasets, with their flaws. These run when STOKEHOLD_DATA names their folder."""

import random
import shutil
from collections import Counter

import pytest

from curation.duplicates.groups import join_near_duplicates
from curation.settings import SourceSettings
from curation.sources import reading


@pytest.mark.parametrize(
    ("name", "kind", "images", "fire", "smoke"),
    [
        ("train/web-fire-voc", "voc", 2057, 3297, 0),
        ("train/fire-smoke-yolo", "yolo", 1277, 2554, 1876),
        ("train/kaggle-fire", "class-folders", 976, 0, 0),
        ("train/no-fire", "bare", 823, 0, 0),
        ("bench/indoor", "coco", 418, 560, 0),
        ("train/more-no-fire", "bare", 1842, 0, 0),
        ("bench/nuisance", "bare", 337, 0, 0),
        ("formats/tensorflow-csv", "tensorflow-csv", 32, 60, 0),
        ("formats/d-fire", "yolo", 3, 1, 1),
    ],
)
def test_published_counts(public_data, name, kind, images, fire, smoke):
    settings = SourceSettings(classes=["smoke", "fire"] if "d-fire" in name else None)
    found = reading.read(public_data / name, settings).summary()
    assert (found["format"], found["images"], found["boxes"]) == (
        kind,
        images,
        {"fire": fire, "smoke": smoke},
    )


def test_each_clip_is_a_group_and_one_has_boxes(public_data):
    records = reading.read(public_data / "bench/video", SourceSettings()).records
    clips = {(record.group, record.shows("fire"), bool(record.boxes)) for record in records}
    assert Counter(clip[1:] for clip in clips) == {(True, True): 1, (True, False): 16, (False, False): 12}


def test_copies_are_grouped_with_their_names_scrambled(public_data, tmp_path):
    paths = sorted((public_data / "train/fire-smoke-yolo").rglob("*.jpg"))
    random.Random(0).shuffle(paths)
    for number, path in enumerate(paths):
        shutil.copyfile(path, tmp_path / f"{number}.jpg")
    source = reading.read(tmp_path, SourceSettings())
    records = join_near_duplicates(source.records, source.thumbnails)
    names = [paths[int(record.path.stem)].name.partition(".rf.")[0] for record in records]
    groups = [record.group for record in records]

    def pairs(keys):
        return sum(size * (size - 1) // 2 for size in Counter(keys).values())

    assert pairs(zip(names, groups, strict=True)) >= 0.95 * pairs(names)
    assert max(Counter(groups).values()) <= 0.02 * len(records)
