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

from curation.review import decisions, label_server, label_tasks, ports
from curation.review.label_client import Server
from curation.review.label_studio import Project, Proposer
from curation.review.label_tasks import NO_FIRE, REJECT
from curation.review.suspects import Findings
from stokehold.model_files import READY
from stokehold.review.label_queue import Queue
from stokehold_core.errors import UserError

SOURCES_BOX = [((40, 20, 100.33, 90), None)]
FIRST_CONFIG = f"""<View>
  <Text name="hint" value="Box every flame, then submit. No fire box means that there is no fire."/>
  <Choices name="verdict" toName="image" choice="multiple"><Choice value="{REJECT}" hotkey="0"/></Choices>
  <RectangleLabels name="boxes" toName="image"><Label value="fire"/><Label value="smoke"/></RectangleLabels>
  <Image name="image" value="$image"/>
</View>"""


def model(*boxes):
    def complete(items):
        for item in items:
            scores, names = np.full(len(boxes), 0.8), np.full(len(boxes), "fire")
            item.findings["yolo"] = Findings(np.reshape(boxes, (-1, 4)), scores, names, {"fire": 0.5})

    return Proposer("yolo", complete)


def tick(choice):
    return {"from_name": "verdict", "to_name": "image", "type": "choices", "value": {"choices": [choice]}}


def region(kind="rectanglelabels", label="fire", id="new", **value):
    value = value or {"x": 50, "y": 50, "width": 25, "height": 25}
    named = {kind: [label]} if label else {}
    return {"id": id, "from_name": "boxes", "to_name": "image", "type": kind, "value": value | named}


def result(collection, file):
    outcome = decisions.apply(collection.records, decisions.read(file))
    return {
        record.id: [(decisions.rounded(box.xyxy), box.attributes.get("origin")) for box in record.boxes]
        for record in outcome.records
    }


class Desk:
    """A project, worked on as a person would."""

    def __init__(self, server, title, collection, file):
        self.project, self.client = Project(server, title, create=True), server.client
        self.collection, self.file = collection, file

    def items(self, *names):
        items = self.collection.items(decisions.read(self.file))
        return [item for item in items if item.ticket and item.record.id in (names or [item.record.id])]

    def task(self, name):
        return next(task for task in self.project.tasks() if task.data["image_id"] == name)

    def filled(self, name):
        return self.client.tasks.get(str(self.task(name).id)).predictions[0].result

    def submit(self, name, *regions, **options):
        return self.client.annotations.create(self.task(name).id, result=regions, **options).id

    def pull(self):
        fires = {record.id for record in self.collection.records if record.shows("fire")}
        return self.project.pull(self.file, fires)

    def shows_fire(self):
        return {item.record.id: item.record.shows("fire") for item in self.items()}


@pytest.fixture(scope="module")
def login(tmp_path_factory, free_port):
    folder = tmp_path_factory.mktemp("label-studio")
    with label_server.running(folder, free_port()):
        yield label_server.read_login(folder)


@pytest.fixture(scope="module")
def server(login):
    return Server(login.url, login.token, "")


@pytest.fixture
def desk(server, request, collection, file):
    return Desk(server, request.node.name[:50], collection, file)


def test_round_trip(desk, server, collection, file):
    project, items = desk.project, desk.items()
    assert project.send(items[:4], limit=3) == (3, 0)
    assert project.send(items[:4]) == (1, 0)
    assert project.send(items[3:], model((16, 12, 80, 60))) == (1, 1)
    assert project.send(items[3:], model((16, 12, 80, 60))) == (0, 0)
    assert desk.client.projects.get(project.id).task_number == 5
    assert desk.pull() == ([], [])

    address = server.url + desk.task("clear").data["image"]
    picture = server.http.get(address, headers=desk.client.get_auth_headers())
    assert Image.open(BytesIO(picture.content)).getpixel((0, 0)) == (150, 150, 150)
    assert httpx.get(address, trust_env=False).status_code == 401

    desk.submit("b", region(id="box0"))
    desk.submit("a", tick(REJECT))
    desk.submit("c", was_cancelled=True)
    desk.submit("bare", *desk.filled("bare"))
    assert len(desk.pull().new) == 3
    assert desk.pull() == ([], [])
    assert result(collection, file) == {
        "b": [((80, 60, 120, 90), "edited")],
        "c": SOURCES_BOX,
        "clear": [],
        "bare": [((16, 12, 80, 60), "proposal:yolo")],
    }
    assert desk.items("b")[0].record.boxes[0].attributes["kind"] == "pool"
    assert not desk.items("a")[0].ticket.shown.rules_out("fire")


def test_a_fire_image_becomes_no_fire_only_by_the_tick(desk, collection, file):
    collection.records[3] = replace(collection.records[3], labelled=())  # "clear" has no label
    desk.project.send(desk.items("a", "b", "clear", "bare"))
    desk.project.send(desk.items("c"), model())
    assert [desk.task(name).data["filed_as"] for name in ("bare", "clear")] == ["fire", "unknown"]
    for name in ("a", "c", "clear", "bare"):
        desk.submit(name)
    ticked = desk.submit("b", tick(NO_FIRE))
    assert [note.split(",")[0] for note in desk.pull().notes] == ["'a.jpg'", "'bare.jpg'", "'c.jpg'"]
    assert desk.shows_fire() == {"a": True, "b": False, "c": True, "clear": False, "bare": True}
    assert result(collection, file)["c"] == SOURCES_BOX
    assert desk.items("bare")[0].status == "unreviewed"

    desk.client.annotations.update(ticked, result=desk.filled("b"))
    drawn = desk.task("bare").annotations[0]["id"]
    desk.client.annotations.update(drawn, result=[region()])
    desk.pull()
    assert result(collection, file)["b"] == [((40, 20, 100.33, 90), "source")]
    assert result(collection, file)["bare"] == [((80, 60, 120, 90), "drawn")]
    desk.client.annotations.update(drawn, result=[])
    desk.pull()
    assert desk.items("bare")[0].record == collection.records[4]


def test_a_relation_is_pulled_and_a_bad_task_loses_no_other(desk, collection, file):
    desk.project.send(desk.items())
    desk.client.projects.import_tasks(desk.project.id, request=[{"image": "theirs.jpg"}])
    relation = {"type": "relation", "from_id": "box0", "to_id": "new", "direction": "right"}
    desk.submit("a", *desk.filled("a"), region(), relation)
    desk.submit("b", region(), tick(NO_FIRE))
    desk.submit("c", region())
    damaged = desk.task("c")
    desk.client.tasks.update(str(damaged.id), data={**damaged.data, "ticket": "{"})
    desk.submit("clear", region(x="left", y=0, width=1, height=1))
    desk.submit("bare", region())
    new, notes = desk.pull()
    assert [each.image for each in new] == ["a", "bare"]
    assert result(collection, file)["a"] == [((40, 20, 100.33, 90), "source"), ((80, 60, 120, 90), "drawn")]
    assert [note.split(",")[0] for note in notes] == [f"Not pulled: '{n}.jpg'" for n in ("b", "c", "clear")]
    assert f"task={damaged.id}" in notes[1]


def test_retraining_renews_the_proposals_that_nobody_has_begun(desk):
    desk.project.send(desk.items("a", "b", "c"), model((16, 12, 80, 60)))
    desk.project.send(desk.items("clear"))
    desk.submit("c", *desk.filled("c"))
    # Only the box's height has changed, and "b" is no longer among those chosen.
    sent = desk.project.send(desk.items("bare", "a"), model((16, 12, 80, 72)), 1, others=desk.items())
    assert sent == (1, 2)
    heights = {name: desk.filled(name)[0]["value"]["height"] for name in ("a", "b", "c", "bare")}
    assert heights == pytest.approx({"a": 50, "b": 50, "c": 40, "bare": 50})
    assert not desk.task("clear").data["proposals"]


def test_a_view_is_sent_in_its_order_with_a_models_boxes(desk, tmp_path):
    workspace = SimpleNamespace(root=tmp_path, settings=SimpleNamespace(models={}))
    assert Queue(desk.items(), "mistakes", None, None, workspace, tmp_path).opinion.model_file == READY
    queue = Queue(desk.items(), "mistakes", "web", str(READY), workspace, tmp_path)
    assert queue.send(desk.project, 1).startswith("Sent 1 of the 5 images chosen. ")
    # The pictures are plain grey, so the likeliest mistake is a fire, and the model proposes no box.
    [task] = desk.project.tasks()
    assert (task.data["filed_as"], task.data["proposals"], task.data["origins"]) == ("fire", "model []", {})


def test_every_page_of_tasks_is_read(desk, monkeypatch):
    monkeypatch.setattr("curation.review.label_studio.PAGE", 2)
    desk.project.send(desk.items())
    assert [task.data["image_id"] for task in desk.project.tasks()] == ["a", "b", "c", "clear", "bare"]


def test_a_project_from_before_the_tick_is_pulled_and_gains_it(server, collection, file):
    client = server.client
    project = client.projects.create(title="First", label_config=FIRST_CONFIG)
    tasks = [label_tasks.task_of(item, None) for item in collection.items([])[:5]]
    for data in (task["data"] for task in tasks):
        del data["filed_as"]
        ticket = json.loads(data["ticket"])
        for state in (ticket["original"], ticket["shown"]):
            del state["unboxed"]
            for box in state["boxes"]:
                del box["was"]
        data |= {"image": "/data/upload/0.jpg", "ticket": json.dumps(ticket)}
    client.projects.import_tasks(project.id, request=tasks)
    desk = Desk(server, "First", collection, file)
    assert NO_FIRE in client.projects.get(project.id).label_config
    desk.submit("a")  # its page said that deleting the box means no fire
    desk.submit("b", region(id="box0"))
    desk.submit("bare", region(label="smoke"))
    new, notes = desk.pull()
    assert not desk.pull().new
    assert desk.shows_fire() == {"a": False, "b": True, "c": True, "clear": False, "bare": True}
    assert len(notes) == 1
    # Decisions name their annotation by the server's own words, or pulling again would double them.
    raw = server.http.get(f"{server.url}/api/tasks/{desk.task('a').id}/", headers=client.get_auth_headers())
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
def test_each_kind_of_result_gives_its_box(collection, regions, xyxy):
    ticket = collection.items([])[4].ticket
    state, _ = label_tasks.read(regions, {"origins": {}}, ticket, stays_fire=True)
    assert [box.shape for box in state.boxes] == [("fire", xyxy)]


@pytest.mark.parametrize(
    "unreadable",
    [region("keypointlabels", x=5, y=5, width=1), region("brushlabels", rle=[0]), region(label=None)],
)
def test_a_fire_with_no_extent_or_a_box_with_no_label_is_refused(collection, unreadable):
    with pytest.raises(UserError, match=r"draw a box instead|has no label"):
        label_tasks.read([unreadable], {"origins": {}}, collection.items([])[3].ticket, stays_fire=False)


def test_an_unknown_label_never_makes_an_image_no_fire(collection):
    ticket = collection.items([])[4].ticket
    state, notes = label_tasks.read([region(label="blaze")], {"origins": {}}, ticket, stays_fire=False)
    assert state == ticket.original
    assert "'blaze'" in notes[0]


def test_a_personal_access_token_sends_and_pulls(login, server, collection, file, caplog):
    both = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
    server.http.post(f"{login.url}/api/jwt/settings", json=both, headers=server.client.get_auth_headers())
    token = server.client.tokens.create().token
    caplog.set_level("DEBUG")
    desk = Desk(Server(login.url + "/projects/1/data", token, ""), "Personal", collection, file)
    desk.project.send(desk.items("bare"))
    desk.submit("bare", region())
    assert len(desk.pull().new) == 1
    assert caplog.text
    assert token not in caplog.text
    assert desk.client.get_auth_headers()["Authorization"].removeprefix("Bearer ") not in caplog.text


EXPIRED = "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjF9.c2ln"


@pytest.mark.parametrize("token", ["0123456789abcdef", "aaaa.bbbb.cccc", EXPIRED])
def test_a_wrong_token_says_what_to_do(login, token):
    with pytest.raises(UserError, match="refused the token: copy a current one") as refusal:
        Project(Server(login.url, token, ""), "Any", create=True)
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
            Project(Server(f"http://127.0.0.1:{stranger.server_port}", "token", "look"), "Any", create=False)


def test_a_server_that_is_down_and_a_taken_port_say_what_to_do():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        with pytest.raises(UserError, match=r"no answer from .*: start it"):
            Project(Server(f"http://127.0.0.1:{port}", "token", "start it"), "Any", create=False)
        held.listen()
        with pytest.raises(UserError, match="choose another with --port"):
            ports.require_free(port)


@pytest.mark.parametrize("url", ["localhost:8080", "http://[::1", "http://127.0.0.1:99999"])
def test_a_malformed_address_is_refused_before_any_request(url):
    with pytest.raises(UserError, match="address must be like"):
        Server(url, "token", "")


def test_a_refusal_gives_the_servers_reason(server):
    with pytest.raises(UserError, match=r"\(400\): {'title': .*at least 3 characters"):
        Project(server, "x", create=True)
