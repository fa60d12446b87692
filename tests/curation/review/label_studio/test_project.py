"""Round trips through the real Label Studio."""

import json
import socket
import threading
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from io import BytesIO
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from PIL import Image

from curation.review import decisions, ports
from curation.review.label_studio import tasks
from curation.review.label_studio.client import Connection
from curation.review.label_studio.project import Project, Proposer
from curation.review.label_studio.server import read_login, running
from curation.review.label_studio.tasks import NO_FIRE, REJECT
from curation.review.suspects import ImagePredictions
from stokehold.model_files import READY
from stokehold.review.label_queue import LabelQueue
from stokehold_core.errors import UserError

SOURCES_BOX = [((40, 20, 100.33, 90), None)]
FIRST_CONFIG = f"""<View>
  <Text name="hint" value="Box every flame, then submit. No fire box means that there is no fire."/>
  <Choices name="verdict" toName="image" choice="multiple"><Choice value="{REJECT}" hotkey="0"/></Choices>
  <RectangleLabels name="boxes" toName="image"><Label value="fire"/><Label value="smoke"/></RectangleLabels>
  <Image name="image" value="$image"/>
</View>"""


def model(*boxes):
    def predict_missing(items):
        for item in items:
            scores, names = np.full(len(boxes), 0.8), np.full(len(boxes), "fire")
            item.predictions["yolo"] = ImagePredictions(
                np.reshape(boxes, (-1, 4)), scores, names, {"fire": 0.5}
            )

    return Proposer("yolo", predict_missing)


def tick(choice):
    return {"from_name": "verdict", "to_name": "image", "type": "choices", "value": {"choices": [choice]}}


def region(kind="rectanglelabels", label="fire", id="new", **value):
    value = value or {"x": 50, "y": 50, "width": 25, "height": 25}
    named = {kind: [label]} if label else {}
    return {"id": id, "from_name": "boxes", "to_name": "image", "type": kind, "value": value | named}


def result(catalogue, file):
    outcome = decisions.apply(catalogue.records, decisions.read(file))
    return {
        record.id: [(decisions.rounded(box.xyxy), box.attributes.get("origin")) for box in record.boxes]
        for record in outcome.records
    }


class Annotator:
    """A project, worked on as a person would."""

    def __init__(self, server, title, catalogue, file):
        self.project, self.client = Project(server, title, create=True), server.client
        self.catalogue, self.file = catalogue, file

    def items(self, *names):
        items = self.catalogue.items(decisions.read(self.file))
        return [item for item in items if item.snapshot and item.record.id in (names or [item.record.id])]

    def task(self, name):
        return next(task for task in self.project.tasks() if task.data["image_id"] == name)

    def filled(self, name):
        return self.client.tasks.get(str(self.task(name).id)).predictions[0].result

    def submit(self, name, *regions, **options):
        return self.client.annotations.create(self.task(name).id, result=regions, **options).id

    def pull(self):
        fires = {record.id for record in self.catalogue.records if record.shows("fire")}
        return self.project.pull(self.file, fires)

    def shows_fire(self):
        return {item.record.id: item.record.shows("fire") for item in self.items()}


@pytest.fixture(scope="module")
def login(tmp_path_factory, free_port):
    folder = tmp_path_factory.mktemp("label-studio")
    with running(folder, free_port()):
        yield read_login(folder)


@pytest.fixture(scope="module")
def server(login):
    return Connection(login.url, login.token, "")


@pytest.fixture
def annotator(server, request, catalogue, file):
    return Annotator(server, request.node.name[:50], catalogue, file)


def test_round_trip(annotator, server, catalogue, file):
    project, items = annotator.project, annotator.items()
    assert project.send(items[:4], limit=3) == (3, 0)
    assert project.send(items[:4]) == (1, 0)
    assert project.send(items[3:], model((16, 12, 80, 60))) == (1, 1)
    assert project.send(items[3:], model((16, 12, 80, 60))) == (0, 0)
    assert annotator.client.projects.get(project.id).task_number == 5
    assert annotator.pull() == ([], [])

    address = server.url + annotator.task("clear").data["image"]
    picture = server.http.get(address, headers=annotator.client.get_auth_headers())
    assert Image.open(BytesIO(picture.content)).getpixel((0, 0)) == (150, 150, 150)
    assert httpx.get(address, trust_env=False).status_code == 401

    annotator.submit("b", region(id="box0"))
    annotator.submit("a", tick(REJECT))
    annotator.submit("c", was_cancelled=True)
    annotator.submit("bare", *annotator.filled("bare"))
    assert len(annotator.pull().new) == 3
    assert annotator.pull() == ([], [])
    assert result(catalogue, file) == {
        "b": [((80, 60, 120, 90), "edited")],
        "c": SOURCES_BOX,
        "clear": [],
        "bare": [((16, 12, 80, 60), "proposal:yolo")],
    }
    assert annotator.items("b")[0].record.boxes[0].attributes["kind"] == "pool"
    assert not annotator.items("a")[0].snapshot.shown.rules_out("fire")


def test_a_fire_image_becomes_no_fire_only_by_the_tick(annotator, catalogue, file):
    catalogue.records[3] = replace(catalogue.records[3], labelled=())  # "clear" has no label
    annotator.project.send(annotator.items("a", "b", "clear", "bare"))
    annotator.project.send(annotator.items("c"), model())
    assert [annotator.task(name).data["filed_as"] for name in ("bare", "clear")] == ["fire", "unknown"]
    for name in ("a", "c", "clear", "bare"):
        annotator.submit(name)
    ticked = annotator.submit("b", tick(NO_FIRE))
    assert [note.split(",")[0] for note in annotator.pull().notes] == ["'a.jpg'", "'bare.jpg'", "'c.jpg'"]
    assert annotator.shows_fire() == {"a": True, "b": False, "c": True, "clear": False, "bare": True}
    assert result(catalogue, file)["c"] == SOURCES_BOX
    assert annotator.items("bare")[0].status == "unreviewed"

    annotator.client.annotations.update(ticked, result=annotator.filled("b"))
    drawn = annotator.task("bare").annotations[0]["id"]
    annotator.client.annotations.update(drawn, result=[region()])
    annotator.pull()
    assert result(catalogue, file)["b"] == [((40, 20, 100.33, 90), "source")]
    assert result(catalogue, file)["bare"] == [((80, 60, 120, 90), "drawn")]
    annotator.client.annotations.update(drawn, result=[])
    annotator.pull()
    assert annotator.items("bare")[0].record == catalogue.records[4]


def test_a_relation_is_pulled_and_a_bad_task_loses_no_other(annotator, catalogue, file):
    annotator.project.send(annotator.items())
    annotator.client.projects.import_tasks(annotator.project.id, request=[{"image": "theirs.jpg"}])
    relation = {"type": "relation", "from_id": "box0", "to_id": "new", "direction": "right"}
    annotator.submit("a", *annotator.filled("a"), region(), relation)
    annotator.submit("b", region(), tick(NO_FIRE))
    annotator.submit("c", region())
    damaged = annotator.task("c")
    annotator.client.tasks.update(str(damaged.id), data={**damaged.data, "ticket": "{"})
    annotator.submit("clear", region(x="left", y=0, width=1, height=1))
    annotator.submit("bare", region())
    new, notes = annotator.pull()
    assert [each.image for each in new] == ["a", "bare"]
    assert result(catalogue, file)["a"] == [((40, 20, 100.33, 90), "source"), ((80, 60, 120, 90), "drawn")]
    assert [note.split(",")[0] for note in notes] == [f"Not pulled: '{n}.jpg'" for n in ("b", "c", "clear")]
    assert f"task={damaged.id}" in notes[1]


def test_retraining_renews_the_proposals_that_nobody_has_begun(annotator):
    annotator.project.send(annotator.items("a", "b", "c"), model((16, 12, 80, 60)))
    annotator.project.send(annotator.items("clear"))
    annotator.submit("c", *annotator.filled("c"))
    # Only the box's height has changed, and "b" is no longer among those chosen.
    sent = annotator.project.send(
        annotator.items("bare", "a"), model((16, 12, 80, 72)), 1, others=annotator.items()
    )
    assert sent == (1, 2)
    heights = {name: annotator.filled(name)[0]["value"]["height"] for name in ("a", "b", "c", "bare")}
    assert heights == pytest.approx({"a": 50, "b": 50, "c": 40, "bare": 50})
    assert not annotator.task("clear").data["proposals"]


def test_a_view_is_sent_in_its_order_with_a_models_boxes(annotator, tmp_path):
    workspace = SimpleNamespace(root=tmp_path, settings=SimpleNamespace(models={}))
    assert (
        LabelQueue(annotator.items(), "mistakes", None, None, workspace, tmp_path).detector.model_file
        == READY
    )
    queue = LabelQueue(annotator.items(), "mistakes", "web", str(READY), workspace, tmp_path)
    assert queue.send(annotator.project, 1).startswith("Sent 1 of the 5 images chosen. ")
    # The pictures are plain grey, so the likeliest mistake is a fire, and the model proposes no box.
    [task] = annotator.project.tasks()
    assert (task.data["filed_as"], task.data["proposals"], task.data["origins"]) == ("fire", "model []", {})


def test_every_page_of_tasks_is_read(annotator, monkeypatch):
    monkeypatch.setattr("curation.review.label_studio.project.PAGE", 2)
    annotator.project.send(annotator.items())
    assert [task.data["image_id"] for task in annotator.project.tasks()] == ["a", "b", "c", "clear", "bare"]


def test_a_project_from_before_the_tick_is_pulled_and_gains_it(server, catalogue, file):
    client = server.client
    project = client.projects.create(title="First", label_config=FIRST_CONFIG)
    sent = [tasks.task_of(item, None) for item in catalogue.items([])[:5]]
    for data in (task["data"] for task in sent):
        del data["filed_as"]
        snapshot = json.loads(data["ticket"])
        for state in (snapshot["original"], snapshot["shown"]):
            del state["unboxed"]
            for box in state["boxes"]:
                del box["was"]
        data |= {"image": "/data/upload/0.jpg", "ticket": json.dumps(snapshot)}
    client.projects.import_tasks(project.id, request=sent)
    annotator = Annotator(server, "First", catalogue, file)
    assert NO_FIRE in client.projects.get(project.id).label_config
    annotator.submit("a")  # its page said that deleting the box means no fire
    annotator.submit("b", region(id="box0"))
    annotator.submit("bare", region(label="smoke"))
    new, notes = annotator.pull()
    assert not annotator.pull().new
    assert annotator.shows_fire() == {"a": False, "b": True, "c": True, "clear": False, "bare": True}
    assert len(notes) == 1
    # Decisions name their annotation by the server's own words, or pulling again would double them.
    raw = server.http.get(
        f"{server.url}/api/tasks/{annotator.task('a').id}/", headers=client.get_auth_headers()
    )
    assert new[0].by == "label-studio:{id}@{created_at}".format(**raw.json()["annotations"][0])


@pytest.mark.parametrize(
    ("regions", "xyxy"),
    [
        # 40 by 30 pixels, turned clockwise about its corner at (80, 60)
        ([region(x=50, y=50, width=25, height=25, rotation=90)], (50, 60, 80, 100)),
        ([region(x=50, y=50, width=25, height=25, rotation=30)], (65, 60, 114.64, 105.98)),
        ([region("polygonlabels", points=[[10, 10], [50, 20], [20, 50]])], (16, 12, 80, 60)),
        ([region("ellipselabels", x=50, y=50, radiusX=25, radiusY=10, rotation=90)], (68, 20, 92, 100)),
        ([region("rectangle", None), region("labels", "Flame")], (80, 60, 120, 90)),
        ([region(), region("textarea", None, text=["hot"]), tick("Blurred")], (80, 60, 120, 90)),
        ([region(), region("choices", "big"), region("rating", None, "r", rating=3)], (80, 60, 120, 90)),
        ([region(), region(label="lamp", id="other", x=1, y=1, width=5, height=5)], (80, 60, 120, 90)),
    ],
)
def test_each_kind_of_result_gives_its_box(catalogue, regions, xyxy):
    snapshot = catalogue.items([])[4].snapshot
    state, _ = tasks.read(regions, {"origins": {}}, snapshot, stays_fire=True)
    assert [box.shape for box in state.boxes] == [("fire", xyxy)]


@pytest.mark.parametrize(
    "unreadable",
    [region("keypointlabels", x=5, y=5, width=1), region("brushlabels", rle=[0]), region(label=None)],
)
def test_a_fire_with_no_extent_or_a_box_with_no_label_is_refused(catalogue, unreadable):
    with pytest.raises(UserError, match=r"draw a box instead|has no label"):
        tasks.read([unreadable], {"origins": {}}, catalogue.items([])[3].snapshot, stays_fire=False)


def test_an_unknown_label_never_makes_an_image_no_fire(catalogue):
    snapshot = catalogue.items([])[4].snapshot
    state, notes = tasks.read([region(label="blaze")], {"origins": {}}, snapshot, stays_fire=False)
    assert state == snapshot.original
    assert "'blaze'" in notes[0]


def test_a_personal_access_token_sends_and_pulls(login, server, catalogue, file, caplog):
    both = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
    server.http.post(f"{login.url}/api/jwt/settings", json=both, headers=server.client.get_auth_headers())
    token = server.client.tokens.create().token
    caplog.set_level("DEBUG")
    annotator = Annotator(Connection(login.url + "/projects/1/data", token, ""), "Personal", catalogue, file)
    annotator.project.send(annotator.items("bare"))
    annotator.submit("bare", region())
    assert len(annotator.pull().new) == 1
    assert caplog.text
    assert token not in caplog.text
    assert annotator.client.get_auth_headers()["Authorization"].removeprefix("Bearer ") not in caplog.text


EXPIRED = "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjF9.c2ln"


@pytest.mark.parametrize("token", ["0123456789abcdef", "aaaa.bbbb.cccc", EXPIRED])
def test_a_wrong_token_says_what_to_do(login, token):
    with pytest.raises(UserError, match="refused the token: copy a current one") as refusal:
        Project(Connection(login.url, token, ""), "Any", create=True)
    assert token not in str(refusal.value)


@pytest.mark.parametrize("status", [200, 404])
def test_another_kind_of_server_says_what_to_do(status):
    class Stranger(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<html>")

    with HTTPServer(("127.0.0.1", 0), Stranger) as stranger:
        threading.Thread(target=stranger.handle_request, daemon=True).start()
        with pytest.raises(UserError, match="does not answer as Label Studio does: look"):
            Project(
                Connection(f"http://127.0.0.1:{stranger.server_port}", "token", "look"), "Any", create=False
            )


def test_a_server_that_is_down_and_a_taken_port_say_what_to_do():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        with pytest.raises(UserError, match=r"no answer from .*: start it"):
            Project(Connection(f"http://127.0.0.1:{port}", "token", "start it"), "Any", create=False)
        held.listen()
        with pytest.raises(UserError, match="choose another with --port"):
            ports.require_free(port)


@pytest.mark.parametrize("url", ["localhost:8080", "http://[::1", "http://127.0.0.1:99999"])
def test_a_malformed_address_is_refused_before_any_request(url):
    with pytest.raises(UserError, match="address must be like"):
        Connection(url, "token", "")


def test_a_refusal_gives_the_servers_reason(server):
    with pytest.raises(UserError, match=r"\(400\): {'title': .*at least 3 characters"):
        Project(server, "x", create=True)
