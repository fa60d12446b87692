"""The order of the `mistakes` view."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from curation.dataset import Box, Record
from curation.review import suspects
from curation.review.catalogue import Catalogue, in_view, measure_items
from curation.review.suspects import ImagePredictions, mistake_probability
from stokehold.benchmarks import review

FLAME, ELSEWHERE, SPECK = (100, 100, 220, 260), (400, 100, 520, 260), (600, 400, 610, 412)
NO_FIRE, UNBOXED = {"labelled": ("fire",)}, {"present": ("fire",)}


def boxed(*boxes, **attributes):
    return {"boxes": tuple(Box("fire", box, attributes) for box in boxes), "labelled": ("fire",)}


def image(name, labels, seen, group=None, threshold=0.45):
    found = ImagePredictions(
        np.reshape(list(seen), (-1, 4)),
        np.array(list(seen.values())),
        np.array(["fire"] * len(seen), str),
        {"fire": threshold},
    )
    return Record(name, Path(name), 640, 480, "web", group or name, **labels), found


def ranked(images):
    items = Catalogue([record for record, _ in images], {}, {}).items([])
    for item, (_, found) in zip(items, images, strict=True):
        item.predictions["m"] = found
    return [item.record.id for item in in_view(measure_items(items, "m"), "mistakes")]


WRONG = {
    "a no-fire image that hides a fire": (NO_FIRE, {FLAME: 0.85}),
    "an unboxed fire with none": (UNBOXED, {}),
    "a boxed fire with none": (boxed(FLAME), {}),
    "a dropped box": (boxed(FLAME), {FLAME: 0.85, ELSEWHERE: 0.85}),
    "a shifted box": (boxed((190, 200, 310, 360)), {FLAME: 0.85}),
    "an invented box": (boxed(FLAME, ELSEWHERE), {FLAME: 0.85}),
}
RIGHT = {
    "agreed": (boxed(FLAME), {FLAME: 0.85}),
    "agreed, unboxed": (UNBOXED, {FLAME: 0.85}),
    "agreed, no fire": (NO_FIRE, {}),
    "a faint false alarm": (NO_FIRE, {SPECK: 0.2}),
    "a miss under the threshold": (boxed(FLAME), {FLAME: 0.05}),
    "a missed speck": (boxed(FLAME, SPECK), {FLAME: 0.85}),
    "a fire found in pieces": (boxed(FLAME), {(100, 100, 160, 260): 0.8, (160, 100, 220, 260): 0.7}),
    "a difficult box": (boxed(FLAME, difficult=True), {}),
}


def test_every_wrong_label_comes_before_every_fault_of_the_models():
    order = ranked([image(name, *case) for name, case in (RIGHT | WRONG).items()])
    assert set(order[: len(WRONG)]) == set(WRONG)


def test_a_scene_gives_its_two_likeliest_and_the_rest_come_later():
    scene = [image(f"frame{n}", NO_FIRE, {FLAME: 0.9 + n / 1000}, "scene") for n in range(40)]
    others = [image(name, *case) for name, case in WRONG.items()]
    order = ranked(scene + others)
    assert order[:2] == ["frame39", "frame38"]
    assert set(order[2:8]) == set(WRONG)
    assert order[8:] == [f"frame{n}" for n in range(37, -1, -1)]


def test_an_image_with_no_label_or_an_exact_one_has_no_mistake():
    record, found = image("rendered", NO_FIRE, {FLAME: 0.9})
    assert not ranked([(replace(record, view="room"), found), image("unknown", {}, {FLAME: 0.9})])


@pytest.mark.parametrize("threshold", [0.0, 0.05, 0.45, 1.0])
def test_a_score_counts_from_the_models_own_threshold(threshold):
    at_threshold = mistake_probability(*image("a", NO_FIRE, {FLAME: threshold}, threshold=threshold))
    assert at_threshold == pytest.approx(1 / (1 + np.exp(-suspects.WEIGHTS["hidden fire"][0])))


def test_the_benchmark_finds_what_it_corrupted_when_the_model_is_perfect():
    cases = [(boxed(FLAME, ELSEWHERE), {FLAME: 0.9, ELSEWHERE: 0.9}), (NO_FIRE, {}), (UNBOXED, {FLAME: 0.9})]
    images = [image(f"{n:03}", *cases[n % 3]) for n in range(300)]
    figures = review.measure([record for record, _ in images], {record.id: found for record, found in images})
    ranks = [figures[f"{kind.replace(' ', '_')}_median_rank"] for kind in suspects.WEIGHTS]
    assert max(ranks) <= 5  # about four of the 150 are corrupted at a time


@pytest.mark.slow
@pytest.mark.skipif("STOKEHOLD_DATA" not in os.environ, reason="needs the real data")
def test_the_weights_are_those_that_the_benchmark_fits():
    figures = review.ranking(Path(os.environ["STOKEHOLD_DATA"]), small=False)
    for kind, weights in suspects.WEIGHTS.items():
        fitted = [float(each) for each in figures[f"fitted_{kind.replace(' ', '_')}"].strip("()").split(",")]
        assert fitted == pytest.approx(weights, abs=0.3)
    assert figures["known_mislabel_rank"] <= 20
