"""Round trips through the real Label Studio."""

import socket
from io import BytesIO

import numpy as np
import pytest
import requests
from PIL import Image

from curation.errors import UserError
from curation.review import decisions, label_server, ports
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
