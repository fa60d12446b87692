"""With every system call that names an address traced, nothing but loopback is contacted."""

import json
import os
import shutil
import signal
import socket
import sys

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ran(shell, photographs, new_trace, tmp_path_factory):
    root, trace = tmp_path_factory.mktemp("traced") / "my ship", new_trace()
    photographs(root.with_name("web"), 1, True)
    script = (
        'stokehold init "my ship" --preset smoke && cd "my ship" && stokehold add ../web --classes fire'
        " && stokehold doctor && dvc repro"
    )
    shell(root.parent, *trace.offline("sh", "-c", script))
    return root, trace


@pytest.fixture
def root(ran):
    return ran[0]


def test_the_trace_shows_an_address(shell, new_trace, tmp_path):
    script = (
        "import socket; socket.socket().bind(('0.0.0.0', 0)); socket.socket().connect_ex(('127.0.0.1', 9))"
    )
    shell(tmp_path, *(trace := new_trace()).offline(sys.executable, "-c", script))
    assert len(trace.beyond_loopback()) == 1


def test_the_pipeline_contacts_nothing(ran):
    root, trace = ran
    assert (root / "reports/index.html").is_file()
    assert trace.beyond_loopback() == []


def test_detect_and_watch_contact_nothing(shell, new_trace, root):
    clip = next(root.glob("data/footage/**/*.mp4"))
    script = 'stokehold detect ../web && stokehold detect ../web --model yolo && stokehold watch "$0"'
    shell(root, *(trace := new_trace()).offline("sh", "-c", script, clip))
    assert trace.beyond_loopback() == []


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_review_and_its_page_contact_nothing(start, until, new_trace, root, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"
    trace = new_trace()
    review = start(*trace.of("stokehold", "review", "--port", port, "--no-browser"), cwd=root)
    until(lambda: "images are at" in review.log.read_text() or review.poll() is not None)
    assert review.poll() is None, review.log.read_text()
    requests = tmp_path / "requests.json"
    start(
        *("chromium", "--headless", "--disable-gpu", "--disable-quic", "--disable-background-networking"),
        *("--no-first-run", "--disable-component-update", "--disable-sync"),
        *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *(f"--user-data-dir={tmp_path / 'profile'}", f"--log-net-log={requests}"),
        f"{origin}/datasets/workspace",
    )
    until(lambda: f"{origin}/media?" in requests.read_text(), 120)  # the grid is fetching its pictures
    events = [json.loads(line.rstrip(",")) for line in requests.read_text().splitlines()[2:-1]]
    asked = {each["url"] for event in events if (each := event.get("params", {})).get("initiator") == origin}
    assert asked and all(url.startswith(origin) for url in asked)
    review.children()[0].send_signal(signal.SIGINT)
    assert review.wait(120) == 0
    assert trace.beyond_loopback() == []
