"""Round trips through the real FiftyOne."""

import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import requests

from curation.review import decisions
from curation.review.catalogue import judge
from curation.review.fiftyone_app import Board
from curation.review.suspects import Findings

PROPOSAL = Findings(np.array([[16.0, 12, 80, 60]]), np.array([0.8]), np.array(["fire"]), {"fire": 0.5})


def items_of(collection, file):
    items = collection.items(decisions.read(file))
    for item in items[:5]:
        item.findings["yolo"] = PROPOSAL
    return items


def result(collection, file):
    outcome = decisions.apply(collection.records, decisions.read(file))
    return {
        record.id: [(decisions.rounded(box.xyxy), box.attributes.get("origin")) for box in record.boxes]
        for record in outcome.records
    }


@pytest.fixture
def reopen(tmp_path_factory, request, collection, file):
    def open_board():
        board = Board(tmp_path_factory.getbasetemp() / "fiftyone", request.node.name, file)
        board.save()
        board.show(items_of(collection, file), ["yolo"])
        return board

    return open_board


def sample(board, name):
    found = board.dataset.match({"image_id": name}).first()
    found.reload()
    return found


def test_fiftyone_edits_survive_a_crash_and_the_loss_of_its_database(reopen, collection, file):
    board = reopen()
    assert not board.save()
    assert board.dataset.load_saved_view("set-aside").values("problems") == [["not an image"]]
    board.dataset.match({"image_id": "a"}).tag_samples("Rejected")
    assert [each.image for each in board.save_recent()] == ["a"]
    board.dataset.match({"image_id": "c"}).tag_labels("rejected", "labels")
    assert [each.image for each in board.save_recent()] == ["c"]
    board.dataset.match({"image_id": "bare"}).tag_labels("accepted", "found_by_yolo")
    moved = sample(board, "b")
    moved.labels.detections[0].bounding_box = [0.5, 0.5, 0.25, 0.25]
    moved.save()

    board = reopen()
    expected = {
        "b": [((80, 60, 120, 90), "edited")],
        "c": [],
        "clear": [],
        "bare": [((16, 12, 80, 60), "proposal:yolo")],
    }
    assert result(collection, file) == expected
    board.dataset.delete()
    board = reopen()
    assert [sample(board, name).status for name in ("a", "b", "c", "clear")] == [
        *("rejected", "accepted", "accepted", "unreviewed")
    ]
    assert not board.save()
    assert result(collection, file) == expected


def test_fiftyone_takes_late_findings_without_touching_an_edit(reopen, collection, file):
    board = reopen()
    board.dataset.match({"image_id": "a"}).tag_samples("rejected")
    items = items_of(collection, file)[:5]
    board.add_findings(judge(items, "yolo"), "yolo")
    assert board.dataset.load_saved_view("hidden-fires").values("fire_score") == [0.8]
    assert [(each.image, each.verdict) for each in board.save()] == [("a", "rejected")]


def test_fiftyone_keeps_an_edit_that_it_cannot_understand(reopen, file):
    board = reopen()
    odd = sample(board, "a")
    odd.labels.detections[0].label = "blaze"
    odd.save()
    board = reopen()
    assert "labelled 'blaze'" in next(iter(board.faults.values()))
    assert board.dataset.match({"image_id": "a"}).values("labels.detections.label") == [["blaze"]]
    assert not decisions.read(file)


def test_the_review_command_saves_a_tag_made_through_the_app(tmp_path, collection, free_port):
    (tmp_path / "pictures").mkdir()
    shutil.copy(collection.records[0].path, tmp_path / "pictures")
    subprocess.run(["stokehold", "init", "ship"], cwd=tmp_path, check=True)
    port, file = free_port(), tmp_path / "ship/review/decisions.jsonl"
    command = ["stokehold", "review", "../pictures", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, cwd=tmp_path / "ship", stdout=subprocess.PIPE, text=True) as review:
        try:
            assert any(line.startswith("1 images are at") for line in review.stdout)
            name = next((tmp_path / "ship/.stokehold/review/sources").iterdir()).name
            tag = {"dataset": name, "view": [], "changes": {"rejected": True}}
            requests.post(f"http://127.0.0.1:{port}/tag", json=tag, timeout=60).raise_for_status()
            deadline = time.monotonic() + 60
            while not decisions.read(file) and time.monotonic() < deadline:
                time.sleep(0.2)
            assert [(each.file, each.verdict) for each in decisions.read(file)] == [("a.jpg", "rejected")]
        finally:
            review.send_signal(signal.SIGINT)
            try:
                review.wait(60)
            finally:
                review.kill()
        assert "1 rejected" in review.stdout.read()
    assert review.returncode == 0
