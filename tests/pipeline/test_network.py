"""With every system call that names an address traced, nothing but loopback is contacted."""

import ipaddress
import json
import os
import re
import shutil
import signal
import socket
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")]

ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
DNS = 53
# Without the test run's own switches, the product has to turn the calls home off itself.
SWITCHES = re.compile("proxy|telemetry|analytics|do_not_track|no_albumentations|offline|^ci$", re.IGNORECASE)


def traced(log, *command):
    unset = [word for name in os.environ if SWITCHES.search(name) for word in ("-u", name)]
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    return ["strace", "-f", "--seccomp-bpf", "-qq", "-e", calls, "-o", log, "env", *unset, *command]


def beyond_loopback(log):
    """A look-up of a name counts, even if the resolver is on this machine. So does listening everywhere."""
    return [
        line
        for line in log.read_text().splitlines()
        for port, host in ADDRESS.findall(line)
        if int(port) == DNS or not ipaddress.ip_address(host).is_loopback
    ]


@pytest.fixture(scope="module")
def root(shell, photographs, tmp_path_factory):
    root = tmp_path_factory.mktemp("traced") / "my ship"
    photographs(root.with_name("web"), 1, True)
    script = (
        'stokehold init "my ship" --preset smoke && cd "my ship" && stokehold add ../web --classes fire'
        " && stokehold doctor && dvc repro"
    )
    shell(root.parent, *traced(root.with_name("trace"), "sh", "-c", script))
    return root


def test_the_trace_shows_an_address(shell, tmp_path):
    script = "import socket; socket.socket().bind(('0.0.0.0', 0)); socket.socket().bind(('127.0.0.1', 0))"
    shell(tmp_path, *traced(tmp_path / "trace", sys.executable, "-c", script))
    assert len(beyond_loopback(tmp_path / "trace")) == 1


def test_the_pipeline_contacts_nothing(root):
    assert (root / "reports/index.html").is_file()
    assert beyond_loopback(root.with_name("trace")) == []


def test_detect_and_watch_contact_nothing(shell, root, tmp_path):
    clip = next(root.glob("data/footage/**/*.mp4"))
    script = 'stokehold detect ../web && stokehold detect ../web --model yolo && stokehold watch "$0"'
    shell(root, *traced(tmp_path / "trace", "sh", "-c", script, clip))
    assert beyond_loopback(tmp_path / "trace") == []


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_review_and_its_page_contact_nothing(shell, start, until, root, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"
    review = start(
        *traced(tmp_path / "trace", "stokehold", "review", "--port", port, "--no-browser"), cwd=root
    )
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
    assert beyond_loopback(tmp_path / "trace") == []
