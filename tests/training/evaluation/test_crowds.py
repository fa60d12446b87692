"""COCO's crowds and VOC's difficult boxes: no mistake to find or to miss, and never a sign of no fire."""

import contextlib
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from curation import dataset
from curation.augmentation.copies import store_copies
from curation.dataset import Box, Record
from curation.settings import AugmentSettings
from stokehold_core.errors import UserError
from training.data.image_cache import fill
from training.data.preprocessing import GREY
from training.digests import dataset_version
from training.evaluation.matches import match
from training.evaluation.scores import score
from training.inference.detections import Detections
from training.settings import CnnSvmSettings, EvaluateSettings, YoloSettings
from training.trainer import train

CROWD, DIFFICULT = {"iscrowd": 1}, {"difficult": True}
FLAME, REGION, INSIDE = (10, 10, 30, 30), (50, 50, 90, 90), (60, 60, 70, 70)


def dataset_of(*images):
    """From each image's (box, attributes) labels and (box, score) detections."""
    records, predictions = [], {}
    for number, (true, found) in enumerate(images):
        name, boxes = str(number), tuple(Box("fire", *box) for box in true)
        records.append(Record(name, Path(name), 100, 100, "a", name, boxes, ("fire",)))
        corners, scores = np.reshape([box for box, _ in found], (-1, 4)), [each for _, each in found]
        predictions[name] = Detections(corners, np.array(scores), np.zeros(len(found), int))
    return records, predictions


def scored(*images):
    return score(*dataset_of(*images), {"fire": 0.5}, True, EvaluateSettings(resamples=20))["a"]


def by_pycocotools(images):
    def row(image, box, **more):
        x1, y1, x2, y2 = box
        return {"image_id": image, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1], "area": 1, **more}

    labels = [
        row(n, box, **{"iscrowd": 0} | more) for n, (true, _) in enumerate(images) for box, more in true
    ]
    results = [row(n, box, score=each) for n, (_, found) in enumerate(images) for box, each in found]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(images))],
        "categories": [{"id": 1}],
        "annotations": [label | {"id": number} for number, label in enumerate(labels, 1)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation.eval["precision"][:, :, 0, 0, -1]


# On so coarse a grid, overlaps and scores often tie.
boxes = st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(6, 11)] * 2)
labels = st.lists(st.tuples(boxes, st.sampled_from([{}, {}, CROWD])), max_size=4)
detections = st.lists(st.tuples(boxes, st.sampled_from([0.2, 0.4, 0.6, 0.8])), max_size=6)


@settings(max_examples=100)
@given(st.lists(st.tuples(labels, detections), max_size=5))
def test_precision_is_that_of_pycocotools_at_every_overlap_and_recall(images):
    images = [([(FLAME, {})], [(FLAME, 0.1)] + [(INSIDE, 0.15)] * (100 if len(images) == 2 else 1)), *images]
    ours = match(*dataset_of(*images), ["fire"], "fire").precisions
    assert ours == pytest.approx(by_pycocotools(images), abs=1e-12)


@pytest.mark.parametrize(
    ("mark", "found", "precision"),
    [
        (CROWD, [], 100),
        (CROWD, [INSIDE, INSIDE, REGION], 100),
        (DIFFICULT, [], 100),
        (DIFFICULT, [REGION, REGION], 100),  # as in VOC's own evaluation, a second one is no mistake either
        (DIFFICULT, [INSIDE], 50),  # it is one object, so a detection must fit it
    ],
)
def test_neither_finding_nor_missing_them_is_a_mistake(mark, found, precision):
    source = scored(([(FLAME, {})], [(FLAME, 0.6)]), ([(REGION, mark)], [(box, 0.9) for box in found]))
    expected = {"ap50": precision, "ap50_95": precision, "precision": precision}
    assert source["scores"] == expected | {"recall": 100, "fire_flagged": 100}
    assert (source["boxes"], source["fire_images"], source["no_fire_images"]) == (1, 1, 0)


@pytest.fixture
def crowded(fires):
    marked = (Box("fire", (0, 0, 48, 72), CROWD), Box("fire", (10, 10, 20, 20), DIFFICULT))
    return replace(fires[0], boxes=marked)


def test_a_detector_learns_a_crowd_neither_as_a_box_nor_as_background(crowded):
    def pixels(pool):
        return pool.pixels.numpy().view(np.uint8).reshape(*pool.sizes[0, ::-1], 4)[..., :3]

    pool, plain = (
        fill([each], YoloSettings(size=96), None, 0) for each in (crowded, replace(crowded, boxes=()))
    )
    assert pool.boxes[pool.labels >= 0].tolist() == [[10, 10, 20, 20]]
    expected = pixels(plain).copy()
    expected[:, :48] = GREY
    expected[10:20, 10:20] = pixels(plain)[10:20, 10:20]
    assert np.array_equal(pixels(pool), expected)
    for_classifier = fill([crowded], CnnSvmSettings(size=96), None, 0)
    assert for_classifier.fire.all() and not (pixels(for_classifier)[:, :40] == GREY).all(-1).any()


def test_crowds_alone_are_refused_as_nothing_to_learn(crowded, fires):
    with pytest.raises(UserError, match="training split has no image with its fire boxed"):
        train([replace(crowded, boxes=crowded.boxes[:1])], fires, YoloSettings(size=64, steps=1))


def test_the_marks_are_part_of_a_datasets_version(crowded):
    versions = [replace(crowded, boxes=(Box("fire", FLAME, mark),)) for mark in ({}, CROWD, DIFFICULT)]
    assert len({dataset_version([record]) for record in versions}) == 3


def test_the_marks_survive_in_stored_copies(crowded, tmp_path):
    (tmp_path / "images").mkdir()
    (path := tmp_path / "images/a.jpg").write_bytes(crowded.path.read_bytes())
    dataset.save(tmp_path, [replace(crowded, path=path)])
    store_copies(tmp_path, tmp_path / "copies", AugmentSettings(copies=2, horizontal_flip=1, rotation=0))
    marks = [[(box.crowd, box.scored) for box in copy.boxes] for copy in dataset.load(tmp_path / "copies")]
    assert marks == [[(True, False), (False, False)]] * 2
