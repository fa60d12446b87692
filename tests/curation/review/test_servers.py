"""Tags and edits in a real FiftyOne database, as decisions. test_app.py makes them through the page."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest

from curation.dataset import Box
from curation.review import actions, decisions
from curation.review.catalogue import judge
from curation.review.fiftyone_board import Board
from curation.review.suspects import Findings
from curation.review.tickets import Edit, bring_back

SOURCE = [((40, 20, 100.33, 90), "source")]
UNTOUCHED = [((40, 20, 100.33, 90), None)]
PROPOSED = [((36, 18, 96, 84), "proposal:yolo")]
# Two boxes on one flame, as detectors give.
FOUND = Findings(
    np.array([[36.0, 18, 96, 84], [50, 40, 80, 80]]),
    np.array([0.8, 0.6]),
    np.array(["fire"] * 2),
    {"fire": 0.5},
)
EVERYTHING = ["review", "labels", "found_by_yolo"]


@pytest.fixture
def reopen(tmp_path_factory, collection, file):
    def open_board(found=True):
        items = collection.items(decisions.read(file))
        for item in items[:5] if found else ():
            item.findings["yolo"] = FOUND
        board = Board(tmp_path_factory.getbasetemp() / "fiftyone", "board", file, items)
        board.recovered = board.recover()
        board.show(["yolo"])
        return board

    board = Board(tmp_path_factory.getbasetemp() / "fiftyone", "board", file, [])
    board.samples.delete_many({})
    return open_board


@pytest.fixture
def result(collection, file):
    """What the dataset has of an image: its fire boxes, or whether it shows fire, or that it is left out."""

    def of(name):
        records = decisions.apply(collection.records, decisions.read(file)).records
        if not (record := next((each for each in records if each.id == name), None)):
            return "left out"
        boxes = [(decisions.rounded(box.xyxy), box.attributes.get("origin")) for box in record.boxes]
        return boxes or record.shows("fire")

    return of


def only(board, name):
    return board.dataset.match({"image_id": name})


def tag(board, name, word, fields=None):
    only(board, name).tag_labels(word, fields) if fields else only(board, name).tag_samples(word)
    return " ".join(map(str, board.settle()))


def edit_box(board, name, **values):
    sample = only(board, name).first()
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
    board = reopen()
    assert told in tag(board, name, word, fields)
    assert result(name) == expected
    assert not board.settle()
    assert not board.dataset.count_label_tags()


def test_a_users_own_tag_stays_and_a_misspelt_one_goes(reopen, file):
    board = reopen()
    assert tag(board, "a", ["night", "rejectd"]).count("decides nothing") == 2
    assert "night" not in tag(board, "a", "accepted")
    assert only(board, "a").values("tags") == [["accepted", "night"]]


def test_one_of_two_boxes_is_rejected_by_its_tag_and_a_crowd_is_not_replaced(reopen, collection, result):
    crowd = Box("fire", (0, 0, 120, 120), {"iscrowd": 1})
    collection.records[0] = replace(collection.records[0], boxes=(Box("fire", (130, 0, 150, 20)), crowd))
    board = reopen()
    edit_box(board, "a", tags=["rejected"])
    board.settle()
    tag(board, "a", "accepted", ["found_by_yolo"])
    assert result("a") == [(crowd.xyxy, "source"), *PROPOSED]


@pytest.mark.parametrize("word", ["rejected", "no-fire", "accepted"])
def test_taking_a_tag_off_undoes_it_though_the_database_was_lost(reopen, result, word):
    board = reopen()
    tag(board, "a", word)
    board.samples.delete_many({})
    board = reopen()
    only(board, "a").untag_samples(word)
    board.settle()
    assert result("a") == UNTOUCHED


def test_undo_goes_back_click_by_click_and_never_forward(reopen, result):
    board = reopen()
    ids = only(board, "a").values("id")
    for action in (actions.approve, actions.rule_out_fire):
        board.act(action, ids)
    board.undo(ids)
    board.act(actions.reject, ids + only(board, "b").values("id"))
    seen = []
    for _ in range(3):
        reopen().undo([])
        seen.append((result("a"), result("b")))
    assert seen == [(SOURCE, UNTOUCHED), (UNTOUCHED, UNTOUCHED), (UNTOUCHED, UNTOUCHED)]


def test_a_decision_made_elsewhere_meanwhile_is_a_conflict_that_a_click_settles(reopen, result, file):
    board = reopen()
    ticket, ids = board.items["a"].ticket, only(board, "a").values("id")
    bring_back(file, [Edit("label-studio:1", ticket, ticket.state("accepted", [], ["fire"]))])
    assert "in conflict" in board.act(actions.approve, ids)[0].text
    assert result("a") == "left out"
    board.act(actions.approve, ids)
    assert result("a") == SOURCE


def test_edits_that_a_killed_run_left_are_saved_once(reopen, result):
    board = reopen()
    only(board, "a").tag_samples("rejected")
    edit_box(board, "b", bounding_box=[0.5, 0.5, 0.25, 0.25])
    assert len(reopen().recovered) == 2
    assert (result("a"), result("b")) == ("left out", [((80, 60, 120, 90), "edited")])
    assert not reopen().recovered


@pytest.mark.parametrize(("saved_last", "expected"), [(True, False), (False, "left out")])
def test_a_sample_that_the_first_release_had_saved_is_read_only_if_edited_since(
    reopen, result, file, saved_last, expected
):
    board = reopen()
    only(board, "a").tag_samples("rejected")
    ticket, sample = board.items["a"].ticket, board.samples.find_one({"image_id": "a"})
    old = json.dumps(
        ticket.model_dump(exclude={"original": {"unboxed"}, "shown": {"unboxed"}}, exclude_none=True)
    )
    board.samples.update_one({"image_id": "a"}, {"$set": {"ticket": old}, "$unset": {"review": ""}})
    bring_back(file, [Edit(f"fiftyone:{sample['_id']}", ticket, ticket.state("accepted", [], ["fire"]))])
    os.utime(file, (time := file.stat().st_mtime + (10 if saved_last else -10), time))
    assert [item.rivals for item in reopen().items.values() if item.rivals] == []
    assert result("a") == expected


def test_what_cannot_be_obeyed_is_said_and_put_back(reopen, file):
    board = reopen()
    edit_box(board, "a", label="blaze")
    board.dataset.delete_samples(only(board, "b"))
    first, second = (notice.text for notice in board.settle())
    assert "labelled 'blaze'" in first and "deleting it decides nothing" in second
    assert (board.dataset.distinct("labels.detections.label"), len(board.dataset)) == (["fire"], 6)
    assert not decisions.read(file)


def test_a_decision_that_cannot_be_written_is_not_shown_as_made(reopen, file):
    board = reopen()
    file.parent.touch()
    assert "Not saved" in tag(board, "a", "rejected")
    assert only(board, "a").values("status") == ["unreviewed"]


def test_late_findings_do_not_touch_an_edit(reopen, result):
    board = reopen(found=False)
    only(board, "a").tag_samples("rejected")
    items = list(board.items.values())
    for item in items[:5]:
        item.findings["yolo"] = FOUND
    board.show_findings(judge(items, "yolo"), "yolo")
    assert board.dataset.load_saved_view("hidden-fires").values("fire_score") == [0.8]
    board.settle()
    assert result("a") == "left out"
