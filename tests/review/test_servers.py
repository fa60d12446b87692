"""Round trips through the real FiftyOne and Label Studio."""

import shutil
import signal
import socket
import subprocess
import time
from io import BytesIO

import numpy as np
import pytest
import requests
from PIL import Image

from curation.errors import UserError
from curation.review import decisions, label_server, ports
from curation.review.fiftyone_app import Board
from curation.review.label_studio import REJECT, Project, Server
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
        *("rejected", "accepted", "no-fire", "unreviewed")
    ]
    assert not board.save()
    assert result(collection, file) == expected


def test_fiftyone_takes_late_findings_without_touching_an_edit(reopen, collection, file):
    board = reopen()
    board.dataset.match({"image_id": "a"}).tag_samples("rejected")
    items = items_of(collection, file)[:5]
    for item in items:
        item.judge("yolo")
    board.add_findings(items, "yolo")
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


@pytest.fixture(scope="module")
def login(tmp_path_factory, free_port):
    folder = tmp_path_factory.mktemp("label-studio")
    with label_server.running(folder, free_port()):
        yield label_server.read_login(folder)


def test_label_studio_round_trip(login, collection, file):
    server = Server(login.url, login.token, "")
    project = Project(server, "Round trip", create=True)
    items = items_of(collection, file)[:5]
    assert project.send(items[:4], limit=3) == 3
    assert project.send(items[:4]) == 1
    assert project.send(items[3:], "yolo") == 2
    assert Project(server, "Round trip", create=True).send(items[3:], "yolo") == 0
    tasks = {task["data"]["image_id"]: task for task in project.tasks()}
    assert server.call("GET", f"projects/{project.id}/")["task_number"] == len(tasks) == 5
    assert not project.pull(file)

    address = login.url + tasks["c"]["data"]["image"]
    picture = requests.get(address, headers={"Authorization": server.authorization}, timeout=60)
    assert Image.open(BytesIO(picture.content)).getpixel((0, 0)) == (100, 100, 100)
    assert requests.get(address, timeout=60).status_code == 401

    def submit(name, regions, **options):
        return server.call(
            "POST", f"tasks/{tasks[name]['id']}/annotations/", json={"result": regions, **options}
        )

    moved = tasks["b"]["predictions"][0]["result"]
    moved[0]["value"] |= {"x": 50, "y": 50, "width": 25, "height": 25}
    annotation = submit("b", moved)
    submit(
        "a", [{"from_name": "verdict", "to_name": "image", "type": "choices", "value": {"choices": [REJECT]}}]
    )
    submit("c", [], was_cancelled=True)
    submit("bare", tasks["bare"]["predictions"][0]["result"])
    assert len(project.pull(file)) == 3
    assert not project.pull(file)
    assert result(collection, file) == {
        "b": [((80, 60, 120, 90), "edited")],
        "c": [((40, 20, 100.33, 90), None)],
        "clear": [],
        "bare": [((16, 12, 80, 60), "proposal:yolo")],
    }
    server.call("PATCH", f"annotations/{annotation['id']}/", json={"result": []})
    project.pull(file)
    assert result(collection, file)["b"] == []


def test_label_studio_takes_a_personal_access_token(login):
    legacy = Server(login.url, login.token, "")
    legacy.call("POST", "jwt/settings", json={"api_tokens_enabled": True, "legacy_api_tokens_enabled": True})
    personal = Server(login.url, legacy.call("POST", "token/")["token"], "")
    assert personal.call("GET", "current-user/whoami")["email"] == login.email


@pytest.mark.parametrize("token", ["0123456789abcdef", "aaaa.bbbb.cccc"])
def test_a_wrong_token_says_what_to_do(login, token):
    with pytest.raises(UserError, match="refused the token: copy a current one") as refusal:
        Project(Server(login.url, token, ""), "Any", create=True)
    assert token not in str(refusal.value)


def test_a_server_that_is_down_and_a_taken_port_say_what_to_do():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        with pytest.raises(UserError, match=r"no answer from .*: start it"):
            Server(f"http://127.0.0.1:{port}", "token", "start it").call("GET", "projects/")
        held.listen()
        with pytest.raises(UserError, match="choose another with --port"):
            ports.require_free(port)
