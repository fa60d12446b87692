"""Live cameras, against a real RTSP server on loopback."""

import json
import shutil
import signal
import time
from contextlib import closing

import pytest

from stokehold.benchmarks.rtsp_server import Cameras
from surveillance.feeds import addresses
from surveillance.settings import WatchSettings
from surveillance.watching import watch

pytestmark = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx on the PATH")


@pytest.fixture
def cameras(tmp_path, encode, scenes):
    clips = {
        "fire": encode(tmp_path / "fire.mp4", scenes.clip(4, scenes.flame())),
        "still": encode(tmp_path / "still.mp4", [scenes.shot()] * 10),
    }
    with Cameras(tmp_path, clips) as served:
        yield served


def first(events, kind, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    for event in events:
        if event["event"] == kind:
            return event
        assert time.monotonic() < deadline, f"no {kind} event"


def watching(url, detector, **settings):
    return closing(watch(addresses.parse([url]), detector, WatchSettings(status_s=1, **settings)))


def test_watching_resumes_after_the_server_hangs_and_after_it_is_killed(cameras, orange):
    with watching(cameras.url("fire"), orange(), offline_s=2) as events:
        first(events, "online")
        cameras.server.send_signal(signal.SIGSTOP)
        assert first(events, "offline")["reason"]
        cameras.server.send_signal(signal.SIGCONT)
        first(events, "online")
        cameras.kill()
        first(events, "offline")
        assert first(events, "status")["state"] == "offline"
        cameras.start()
        resumed = first(events, "online")
        assert first(events, "alarm")["time_s"] > resumed["time_s"]


def test_a_frozen_camera_is_told(cameras, orange):
    with watching(cameras.url("still"), orange(), frozen_s=1) as events:
        first(events, "frozen")
        assert [first(events, "status")["state"] for _ in range(3)] == ["frozen"] * 3


def test_frames_that_a_slow_reader_missed_are_dropped(cameras, orange):
    looked = []

    class Counting(orange):
        def __call__(self, image):
            looked.append(image)
            return super().__call__(image)

    with watching(cameras.url("fire"), Counting(), hold_s=0, flicker=0) as events:
        before = first(events, "alarm")
        time.sleep(4)  # 20 frames go by
        count = len(looked)
        while (after := first(events, "status"))["time_s"] < before["time_s"] + 4.9:
            pass
        assert len(looked) - count <= 5 * (after["time_s"] - before["time_s"] - 4) + 6


def test_no_password_is_printed_whether_it_is_right_or_wrong(cameras, start, until, tmp_path):
    wrong = cameras.url("fire").replace(cameras.password, "WRONG" + cameras.password)
    process = start("stokehold", "watch", cameras.url("fire"), wrong, cwd=tmp_path)
    until(lambda: all(word in process.log.read_text() for word in ('"online"', "401 Unauthorized")), 120)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM
    said = process.log.read_text()
    assert cameras.password not in said + str(list(tmp_path.rglob("*")))
    assert json.loads(said.splitlines()[-1])["camera"].startswith(f"rtsp://127.0.0.1:{cameras.port}")
