from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.dataset import Box, Record
from training.evaluation.matches import match, resampled_ap50, weighted_ap50
from training.evaluation.scores import score
from training.inference.detections import Detections
from training.models.box_network import best_threshold
from training.settings import EvaluateSettings

FLAME, ELSEWHERE = (10, 10, 30, 30), (60, 60, 80, 80)


def image(source, number, fire, found=(), **fields):
    """A 100 px record, and its detections from (box, score) pairs."""
    name = f"{source}{number}"
    fields = {"group": name, "boxes": (Box("fire", FLAME),) if fire else (), "labelled": ("fire",)} | fields
    boxes, scores = np.reshape([box for box, _ in found], (-1, 4)), np.array([each for _, each in found])
    return Record(name, Path(name), 100, 100, source, **fields), Detections(
        boxes, scores, np.zeros(len(found), int)
    )


def unzip(images):
    return [record for record, _ in images], {record.id: found for record, found in images}


def scored(images, draws_boxes=True):
    return score(*unzip(images), {"fire": 0.5}, draws_boxes, EvaluateSettings(resamples=200))


def test_scores_of_a_case_worked_out_on_paper():
    # Right, wrong, right, and a flame never found: precision is 1 up to a third, then 2/3 up to two thirds.
    source = scored(
        [
            image("a", 0, True, [(FLAME, 0.9)]),
            image("a", 1, False, [(ELSEWHERE, 0.8)]),
            image("a", 2, True, [(FLAME, 0.3)]),
            image("a", 3, True),
        ]
    )["a"]
    ap = 100 * (34 + 33 * 2 / 3) / 101
    expected = {"ap50": ap, "ap50_95": ap, "precision": 50, "recall": 100 / 3, "fire_flagged": 100 / 3}
    assert source["scores"] == pytest.approx(
        expected | {"false_alarms": 100, "fire_found": 100 / 3}, abs=0.01
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 20), st.integers(1, 3)), min_size=1, max_size=12))
def test_weighing_an_image_equals_repeating_it(cases):
    def made(number, copy):
        fire, shift, _ = cases[number]
        found = [(np.add(FLAME, shift), 0.99 - number / 50), (FLAME, 0.305 + number / 50)]
        return image("a", f"{number}-{copy}", fire or number == 0, found)

    times = np.array([count for _, _, count in cases])
    once = match(*unzip([made(number, 0) for number in range(len(cases))]), ["fire"], "fire")
    repeated = [made(number, copy) for number, count in enumerate(times) for copy in range(count)]
    expected = match(*unzip(repeated), ["fire"], "fire").ap50
    assert weighted_ap50(once, times[once.images], times[once.box_images].sum()) == pytest.approx(expected)
    assert resampled_ap50(once, np.array([times, times > 0])) == pytest.approx([expected, once.ap50])


def test_a_fire_only_benchmark_is_measured_against_the_benchmarks_no_fire_images_alone():
    indoor = [image("indoor", n, True, [(FLAME, s)], role="test") for n, s in enumerate([0.9, 0.6, 0.5, 0.1])]
    indoor.append(image("indoor", "unboxed", False, [(FLAME, 0.99)], role="test"))
    # Two of 200 may be flagged, so a fire must beat the third highest, 0.5; a tie does not.
    alarms = [0.95, 0.7, 0.5] + [0.01] * 197
    nuisance = [image("nuisance", n, False, [(FLAME, s)], role="test") for n, s in enumerate(alarms)]
    trained_on = [image("web", n, False, [(FLAME, 0.99)]) for n in range(50)]
    rendered = [image("synthetic", n, n < 5, [(FLAME, 0.99)], view="v") for n in range(50)]
    sources = scored(indoor + nuisance + trained_on + rendered)
    assert sources["indoor"]["scores"]["fire_found"] == 50
    assert sources["indoor"]["negatives"] == {"sources": ["nuisance"], "images": 200}
    assert sources["synthetic"]["negatives"] == {"sources": ["synthetic"], "images": 45}
    assert sources["nuisance"]["scores"] == {"false_alarms": 1.5}
    assert "fire_found" not in scored(indoor[:-1] + trained_on)["indoor"]["scores"]


def test_a_model_that_finds_nothing_scores_zero():
    scores = scored([image("a", 0, True), image("a", 1, False)])["a"]["scores"]
    assert scores == dict.fromkeys(
        ["ap50", "ap50_95", "recall", "fire_flagged", "false_alarms", "fire_found"], 0
    )


def test_fire_that_nobody_boxed_is_no_false_detection():
    unboxed = image("a", 1, False, [(ELSEWHERE, 0.99)], present=("fire",))
    unknown = image("a", 2, False, [(ELSEWHERE, 0.99)], labelled=())
    source = scored([image("a", 0, True, [(FLAME, 0.6)]), unboxed, unknown])["a"]
    assert source["scores"]["ap50"] == source["scores"]["precision"] == 100
    assert (source["fire_images"], source["no_fire_images"]) == (2, 0)


def test_intervals_widen_when_images_share_scenes():
    def interval(group):
        images = [image("a", n, True, [(FLAME, 0.9)] * (n < 50), group=group(n)) for n in range(100)]
        return scored(images)["a"]["intervals"].get("recall")

    assert interval(str) == pytest.approx([40.2, 59.8], abs=2.5)  # 1.96 standard errors of a share
    low, high = interval(lambda n: str(n // 25))
    assert high - low >= 75
    assert interval(lambda n: "one") is None


def test_slices_and_nuisances_name_what_goes_wrong():
    hidden = Box("fire", (10, 10, 13, 13), {"kind": "spray", "visible_fraction": 0.2})
    source = scored(
        [
            image("a", 0, True, [(FLAME, 0.9)], attributes={"lighting": "bright"}),
            image("a", 1, True, boxes=(hidden,), attributes={"lighting": "dark"}),
            image("a", 2, False, [(FLAME, 0.8)], attributes={"nuisances": ["welding"]}),
            image("a", 3, False, attributes={"nuisances": []}),
        ]
    )["a"]
    recalls = {
        title: {row["value"]: row["recall"] for row in rows} for title, rows in source["slices"].items()
    }
    assert recalls == {
        "flame size": {"small": 0, "large": 100},
        "fire kind": {"spray": 0},
        "lighting": {"bright": 100, "dark": 0},
        "occlusion": {"mostly hidden": 0},
    }
    assert {row["value"]: row["false_alarms"] for row in source["nuisances"]} == {"none": 0, "welding": 100}


def test_the_classifier_gets_accuracy_and_recall_per_class():
    verdicts = [(True, 0.9), (True, 0.2), (False, 0.1), (False, 0.1), (False, 0.6)]
    scores = scored([image("a", n, fire, [(FLAME, s)]) for n, (fire, s) in enumerate(verdicts)], False)["a"][
        "scores"
    ]
    assert (scores["accuracy"], scores["recall_fire"], scores["recall_no_fire"]) == (60, 50, 66.67)
    assert "ap50" not in scores


def test_the_working_threshold_lies_midway_between_right_and_wrong():
    images = [image("a", 0, True, [(FLAME, 0.8)]), image("a", 1, False, [(FLAME, 0.2)])]
    assert best_threshold([match(*unzip(images), ["fire"], "fire")]) == pytest.approx(0.5, abs=0.011)
