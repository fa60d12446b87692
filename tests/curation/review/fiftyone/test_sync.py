"""Tags and edits in a real FiftyOne database, as decisions. test_app.py makes them through the page."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest

from curation.dataset import Box
from curation.review import decisions
from curation.review.catalogue import measure_items
from curation.review.fiftyone import actions
from curation.review.fiftyone.sync import SyncedDataset
from curation.review.snapshots import Edit, save_edits
from curation.review.suspects import ImagePredictions

SOURCE = [((40, 20, 100.33, 90), "source")]
UNTOUCHED = [((40, 20, 100.33, 90), None)]
PROPOSED = [((36, 18, 96, 84), "proposal:yolo")]
# Two boxes on one flame, as detectors give.
FOUND = ImagePredictions(
    np.array([[36.0, 18, 96, 84], [50, 40, 80, 80]]),
    np.array([0.8, 0.6]),
    np.array(["fire"] * 2),
    {"fire": 0.5},
)
EVERYTHING = ["review", "labels", "found_by_yolo"]


@pytest.fixture
def reopen(tmp_path_factory, catalogue, file):
    def open_synced(found=True):
        items = catalogue.items(decisions.read(file))
        for item in items[:5] if found else ():
            item.predictions["yolo"] = FOUND
        synced = SyncedDataset(tmp_path_factory.getbasetemp() / "fiftyone", "synced", file, items)
        synced.recovered = synced.recover()
        synced.populate(["yolo"])
        return synced

    synced = SyncedDataset(tmp_path_factory.getbasetemp() / "fiftyone", "synced", file, [])
    synced.samples.delete_many({})
    return open_synced


@pytest.fixture
def result(catalogue, file):
    """What the dataset has of an image: its fire boxes, or whether it shows fire, or that it is left out."""

    def of(name):
        records = decisions.apply(catalogue.records, decisions.read(file)).records
        if not (record := next((each for each in records if each.id == name), None)):
            return "left out"
        boxes = [(decisions.rounded(box.xyxy), box.attributes.get("origin")) for box in record.boxes]
        return boxes or record.shows("fire")

    return of


def only(synced, name):
    return synced.dataset.match({"image_id": name})


def tag(synced, name, word, fields=None):
    only(synced, name).tag_labels(word, fields) if fields else only(synced, name).tag_samples(word)
    return " ".join(map(str, synced.save_edits()))


def edit_box(synced, name, **values):
    sample = only(synced, name).first()
    for key, value in values.items():
        sample.labels.detections[0][key] = value
    sample.save()


@pytest.mark.parametrize(
    ("name", "word", "fields", "expected", "told"),
    [
        ("a", "Rejected", None, "left out", "Saved"),
        ("a", "accept", None, SOURCE, "Saved"),
        ("a", "no fire", None, False, "Saved"),
        ("a", "accepted", ["labels"], SOURCE, "Saved"),
        ("a", "accepted", ["found_by_yolo"], PROPOSED, "replaces"),
        ("a", "accepted", EVERYTHING, SOURCE, "were not added"),
        ("clear", "accepted", EVERYTHING, False, "were not added"),
        ("bare", "accepted", EVERYTHING, PROPOSED, "Saved"),
        ("bare", "accepted", None, True, "fire, unboxed"),
        ("a", "no-fire", EVERYTHING, False, "Saved"),
        ("a", "no-fire", ["labels"], UNTOUCHED, "for a whole image"),
        ("a", "rejected", ["labels"], UNTOUCHED, "every fire box"),
        ("clear", "rejected", EVERYTHING, False, "Reject image"),
        ("bare", "rejected", ["found_by_yolo"], True, "no green box"),
        ("a", "acepted", ["labels"], UNTOUCHED, "decides nothing"),
    ],
)
def test_what_a_tag_does(reopen, result, name, word, fields, expected, told):
    synced = reopen()
    assert told in tag(synced, name, word, fields)
    assert result(name) == expected
    assert not synced.save_edits()
    assert not synced.dataset.count_label_tags()


def test_a_users_own_tag_stays_and_a_misspelt_one_goes(reopen, file):
    synced = reopen()
    assert tag(synced, "a", ["night", "rejectd"]).count("decides nothing") == 2
    assert "night" not in tag(synced, "a", "accepted")
    assert only(synced, "a").values("tags") == [["accepted", "night"]]


def test_one_of_two_boxes_is_rejected_by_its_tag_and_a_crowd_is_not_replaced(reopen, catalogue, result):
    crowd = Box("fire", (0, 0, 120, 120), {"iscrowd": 1})
    catalogue.records[0] = replace(catalogue.records[0], boxes=(Box("fire", (130, 0, 150, 20)), crowd))
    synced = reopen()
    edit_box(synced, "a", tags=["rejected"])
    synced.save_edits()
    tag(synced, "a", "accepted", ["found_by_yolo"])
    assert result("a") == [(crowd.xyxy, "source"), *PROPOSED]


@pytest.mark.parametrize("word", ["rejected", "no-fire", "accepted"])
def test_taking_a_tag_off_undoes_it_though_the_database_was_lost(reopen, result, word):
    synced = reopen()
    tag(synced, "a", word)
    synced.samples.delete_many({})
    synced = reopen()
    only(synced, "a").untag_samples(word)
    synced.save_edits()
    assert result("a") == UNTOUCHED


def test_undo_goes_back_click_by_click_and_never_forward(reopen, result):
    synced = reopen()
    ids = only(synced, "a").values("id")
    for action in (actions.approve, actions.rule_out_fire):
        synced.act(action, ids)
    synced.undo(ids)
    synced.act(actions.reject, ids + only(synced, "b").values("id"))
    seen = []
    for _ in range(3):
        reopen().undo([])
        seen.append((result("a"), result("b")))
    assert seen == [(SOURCE, UNTOUCHED), (UNTOUCHED, UNTOUCHED), (UNTOUCHED, UNTOUCHED)]


def test_a_decision_made_elsewhere_meanwhile_is_a_conflict_that_a_click_settles(reopen, result, file):
    synced = reopen()
    snapshot, ids = synced.items["a"].snapshot, only(synced, "a").values("id")
    save_edits(file, [Edit("label-studio:1", snapshot, snapshot.state("accepted", [], ["fire"]))])
    assert "in conflict" in synced.act(actions.approve, ids)[0].text
    assert result("a") == "left out"
    synced.act(actions.approve, ids)
    assert result("a") == SOURCE


def test_edits_that_a_killed_run_left_are_saved_once(reopen, result):
    synced = reopen()
    only(synced, "a").tag_samples("rejected")
    edit_box(synced, "b", bounding_box=[0.5, 0.5, 0.25, 0.25])
    assert len(reopen().recovered) == 2
    assert (result("a"), result("b")) == ("left out", [((80, 60, 120, 90), "edited")])
    assert not reopen().recovered


@pytest.mark.parametrize(("saved_last", "expected"), [(True, False), (False, "left out")])
def test_a_sample_that_the_first_release_had_saved_is_read_only_if_edited_since(
    reopen, result, file, saved_last, expected
):
    synced = reopen()
    only(synced, "a").tag_samples("rejected")
    snapshot, sample = synced.items["a"].snapshot, synced.samples.find_one({"image_id": "a"})
    old = json.dumps(
        snapshot.model_dump(exclude={"original": {"unboxed"}, "shown": {"unboxed"}}, exclude_none=True)
    )
    synced.samples.update_one({"image_id": "a"}, {"$set": {"ticket": old}, "$unset": {"review": ""}})
    save_edits(file, [Edit(f"fiftyone:{sample['_id']}", snapshot, snapshot.state("accepted", [], ["fire"]))])
    os.utime(file, (time := file.stat().st_mtime + (10 if saved_last else -10), time))
    assert [item.conflicting for item in reopen().items.values() if item.conflicting] == []
    assert result("a") == expected


def test_what_cannot_be_saved_is_said_and_put_back(reopen, file):
    synced = reopen()
    edit_box(synced, "a", label="blaze")
    synced.dataset.delete_samples(only(synced, "b"))
    first, second = (message.text for message in synced.save_edits())
    assert "labelled 'blaze'" in first and "deleting it decides nothing" in second
    assert (synced.dataset.distinct("labels.detections.label"), len(synced.dataset)) == (["fire"], 6)
    assert not decisions.read(file)


def test_a_decision_that_cannot_be_written_is_not_shown_as_made(reopen, file):
    synced = reopen()
    file.parent.touch()
    assert "Not saved" in tag(synced, "a", "rejected")
    assert only(synced, "a").values("status") == ["unreviewed"]


def test_late_predictions_do_not_touch_an_edit(reopen, result):
    synced = reopen(found=False)
    only(synced, "a").tag_samples("rejected")
    items = list(synced.items.values())
    for item in items[:5]:
        item.predictions["yolo"] = FOUND
    synced.show_predictions(measure_items(items, "yolo"), "yolo")
    assert synced.dataset.load_saved_view("hidden-fires").values("fire_score") == [0.8]
    synced.save_edits()
    assert result("a") == "left out"
