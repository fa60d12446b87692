"""Files through the whole loop, the webhook, and the command."""

import json
import socket
import subprocess
import threading
import time
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from curation.media.frames import Frame
from stokehold import watching
from stokehold_core.errors import UserError
from surveillance import webhook
from surveillance.feeds import addresses
from surveillance.health.freezing import FreezeDetector
from surveillance.settings import WatchSettings
from surveillance.snapshots import save_snapshot
from surveillance.watching import watch


@pytest.fixture
def receiver():
    """Answers with each of `statuses` in turn, and then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.taken += [event] * (status == 200)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.taken, server.url = [], [], f"http://127.0.0.1:{server.server_port}/SECRET"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def kinds(found):
    return [event["event"] for event in found]


def test_several_files_at_once_each_get_their_own_events(tmp_path, encode, scenes, events):
    fire = encode(tmp_path / "fire.mp4", scenes.clip(6, scenes.flame(start_s=1), fps=25), fps=25)
    calm = encode(tmp_path / "calm.mp4", scenes.clip(5, scenes.neon))
    (tmp_path / "bad.mp4").write_text("words")
    found = events(fire, calm, tmp_path / "bad.mp4", snapshot=partial(save_snapshot, tmp_path / "alarms"))
    assert sorted((event["camera"][-8:], event["event"]) for event in found) == [
        *(("/bad.mp4", "error"), ("calm.mp4", "end"), ("fire.mp4", "alarm"), ("fire.mp4", "end"))
    ]
    [alarm] = [event for event in found if event["event"] == "alarm"]
    assert 2 <= alarm["time_s"] <= 5 and Image.open(alarm["snapshot"]).size == (240, 160)


def test_boxes_are_in_the_pixels_of_a_large_frame(tmp_path, encode, scenes, events):
    large = [image.repeat(5, 0).repeat(5, 1) for image in scenes.clip(4, scenes.flame(), fps=5)]
    left, top, right, bottom = events(encode(tmp_path / "a.mp4", large, fps=5))[0]["box"]
    assert 500 < left < 560 and 640 < right < 700 and 430 < top < 560 and 640 < bottom < 680


def test_a_variable_frame_rate_is_timed_by_its_stamps_and_a_gap_is_told(tmp_path, encode, scenes, events):
    times = [*(n / 30 for n in range(30)), *(20 + n / 4 for n in range(24))]
    pictures = [scenes.shot(scenes.flame(start_s=21), time_s=time_s) for time_s in times]
    found = events(encode(tmp_path / "a.mkv", pictures, times=times))
    assert kinds(found) == ["offline", "online", "alarm", "end"]
    assert found[1]["time_s"] == 20 and 22 <= found[2]["time_s"] <= 25


def test_a_frozen_picture_is_told_but_not_a_quiet_room(tmp_path, encode, scenes, events):
    quiet = scenes.clip(8)
    assert kinds(events(encode(tmp_path / "quiet.mp4", quiet), frozen_s=3)) == ["end"]
    found = events(
        encode(tmp_path / "a.mp4", [*quiet[:10], *[quiet[10]] * 190, *scenes.clip(1, scenes.lamp)]),
        frozen_s=3,
    )
    assert kinds(found) == ["frozen", "online", "end"]
    assert found[1]["time_s"] == 20


def test_motion_jpeg_is_timed_by_its_arrival_and_its_path_is_shown_nowhere(
    scenes, orange, motion_jpeg, receiver, tmp_path, monkeypatch
):
    monkeypatch.setattr(watching, "detector", lambda *_: orange())
    url = motion_jpeg(lambda time_s: scenes.shot(scenes.flame())) + "/SECRET/video?pwd=SECRET"
    with closing(watching.watch(url, snapshots=tmp_path, webhook=receiver.url)) as found:
        online, alarm = next(found), next(found)
    assert kinds([online, alarm]) == ["online", "alarm"] and receiver.taken == [online, alarm]
    assert alarm["snapshot"] and "SECRET" not in str(receiver.taken)


@pytest.mark.parametrize("where", ["reading", "converting", "detecting"])
def test_a_fault_in_one_clip_stops_only_that_one(
    tmp_path, encode, scenes, events, orange, monkeypatch, where
):
    def failing(function, width):
        def call(self, item):
            if width(self, item) == 200:
                raise RuntimeError
            return function(self, item)

        return call

    owner, name, width = {
        "reading": (FreezeDetector, "update", lambda _, frame: frame.size[0]),
        "converting": (Frame, "rgb", lambda frame, _: frame.size[0]),
        "detecting": (orange, "__call__", lambda _, image: image.shape[1]),
    }[where]
    good = encode(tmp_path / "good.mp4", scenes.clip(4, scenes.flame(), fps=5), fps=5)
    bad = encode(tmp_path / "bad.mp4", [image[:, :200].copy() for image in scenes.clip(1)])
    monkeypatch.setattr(owner, name, failing(getattr(owner, name), width))
    error, *others = events(f"aft={bad}", good)
    assert (error["event"], error["camera"]) == ("error", "aft") and "aft" in error["reason"]
    assert kinds(others) == ["alarm", "end"]


def test_a_clip_with_an_odd_colour_matrix_does_not_stop_another(tmp_path, encode, scenes, events):
    pictures = scenes.clip(4, scenes.flame(), fps=5)
    odd = encode(tmp_path / "odd.mp4", pictures, fps=5, x264={"x264-params": "colormatrix=YCgCo"})
    found = events(f"odd={odd}", f"good={encode(tmp_path / 'good.mp4', pictures, fps=5)}")
    assert kinds(each for each in found if each["camera"] == "good") == ["alarm", "end"]
    assert kinds(each for each in found if each["camera"] == "odd")[-1] in ("end", "error")


def test_a_live_camera_that_cannot_be_judged_is_offline_until_it_can(scenes, orange, motion_jpeg):
    class Failing(orange):
        def __call__(self, image):
            if "offline" not in seen:
                raise MemoryError
            return super().__call__(image)

    seen, url = {}, motion_jpeg(lambda time_s: scenes.shot())
    with closing(watch(addresses.parse([f"aft={url}"]), Failing(), WatchSettings(offline_s=1))) as found:
        while (event := next(found))["event"] != "online" or "offline" not in seen:
            seen[event["event"]] = event
    assert seen["offline"]["reason"] == "aft cannot be judged: unexpected MemoryError"


def test_a_webcam_that_is_not_there_is_offline(orange):
    with closing(watch(addresses.parse(["/dev/video199"]), orange(), WatchSettings())) as found:
        event = next(found)
    assert (event["event"], event["camera"]) == ("offline", "webcam199")


def test_a_snapshot_that_cannot_be_saved_costs_no_alarm(tmp_path, encode, scenes, events, capsys):
    clip = encode(tmp_path / "a.mp4", scenes.clip(4, scenes.flame()))
    alarm = events(clip, snapshot=partial(save_snapshot, clip / "below"))[0]
    assert (alarm["event"], alarm["snapshot"]) == ("alarm", None)
    assert "no snapshot" in capsys.readouterr().err


def test_a_cut_file_gives_its_alarm_and_then_an_error(
    tmp_path, encode, scenes, orange, receiver, monkeypatch
):
    monkeypatch.setattr(watching, "detector", lambda *_: orange())
    clip, found = encode(tmp_path / "a.mkv", scenes.clip(8, scenes.flame())), []
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    with pytest.raises(UserError, match="cut short"):
        found.extend(watching.watch(clip, webhook=receiver.url))
    assert kinds(found) == ["alarm", "error"] and receiver.taken == found


def test_the_webhook_waits_out_an_outage_and_passes_over_a_refusal(receiver, monkeypatch, capsys, until):
    monkeypatch.setattr(webhook, "_PAUSES_S", (0.01,))
    receiver.statuses = [503, 503, 503, 200, 400]
    hook = webhook.Webhook(receiver.url)
    for number in range(3):
        hook.send({"event": "alarm", "id": number})
    until(lambda: len(receiver.taken) == 2, 20)
    hook.close()
    assert [event["id"] for event in receiver.taken] == [0, 2]
    warnings = capsys.readouterr().err
    assert "HTTP 503" in warnings and "HTTP 400" in warnings and "SECRET" not in warnings


def test_a_webhook_that_never_answers_holds_up_nothing(monkeypatch, capsys):
    monkeypatch.setattr(webhook, "_LAST_WAIT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hook = webhook.Webhook(f"http://u:SECRET@127.0.0.1:{silent.getsockname()[1]}/SECRET")
        for _ in range(1200):
            hook.send({"event": "online", "time": time.time()})
        hook.close()
        assert capsys.readouterr().err == "warning: 1000 events never reached the webhook\n"


def test_the_command_prints_only_json_lines(tmp_path, encode, scenes):
    def command(*words):
        return subprocess.run(["stokehold", "watch", *words], cwd=tmp_path, capture_output=True, text=True)

    encode(tmp_path / "a.mp4", scenes.clip(1, scenes.lamp))
    (tmp_path / "params.yaml").write_text("watch:\n  looks_per_s: 2\n")
    done = command("a.mp4", "--params", "params.yaml")
    assert done.returncode == 0 and "ready model" in done.stderr
    [end] = map(json.loads, done.stdout.splitlines())
    assert (end["event"], end["warning"]) == ("end", "too short for any alarm")
    done = command("a.mp4", "--webhook", "hooks/SECRET")
    assert (done.returncode, done.stdout) == (1, "") and "SECRET" not in done.stderr
