"""A camera that cannot see says so and clears no alarm, and one that can is left alone."""

import os
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from curation.media.video import Video
from surveillance.alarms import AlarmTracker
from surveillance.feeds import addresses
from surveillance.health.edge_map import EdgeMap
from surveillance.health.freezing import FreezeDetector
from surveillance.health.view import ViewTracker
from surveillance.settings import WatchSettings
from surveillance.watching import watch
from training.inference.detections import Detections

WIDTH, HEIGHT, FPS = 320, 180, 5
DOWN, ACROSS = np.indices((HEIGHT, WIDTH))
VIGNETTE = np.exp(-((np.hypot(ACROSS - 160, DOWN - 90) / 170) ** 2))[..., None]
GRAIN = np.random.default_rng(0).normal(0, 1, (8 * HEIGHT, WIDTH, 1)).astype(np.float32)


def room(seed):
    """Cabinets, pipes and lamps, none of them orange."""
    rng = np.random.default_rng(seed)
    image = np.full((HEIGHT, WIDTH, 3), rng.uniform(70, 130), np.float32)
    for number in range(45):
        start = rng.integers(0, (WIDTH, HEIGHT))
        corners = start.tolist(), (start + rng.integers(-70, 70, 2)).tolist()
        colour = (rng.uniform(25, 150) + rng.uniform(-15, 15, 3)).tolist()
        if number < 25:
            cv2.rectangle(image, *corners, colour, -1)
        elif number < 42:
            cv2.line(image, *corners, colour, int(rng.integers(1, 6)))
        else:
            cv2.circle(image, corners[0], 4, (250, 250, 250), -1)
    return blurred(image, 0.7)


def blurred(image, px):
    return cv2.GaussianBlur(image, (0, 0), px)


def filmed(image, time_s, noise=2.5, clock=(4, 14)):
    """Through a sensor, and then under the recorder's clock."""
    top = np.random.default_rng(round(time_s * 1000)).integers(7 * HEIGHT)
    image = np.clip(image + noise * GRAIN[top : top + HEIGHT], 0, 255).round().astype(np.uint8)
    cv2.putText(image, f"2027-01-04 12:00:{int(time_s):02}", clock, 0, 0.4, (255, 255, 255))
    return image


def cloth(pattern, colour):
    return np.array(colour, np.float32) * (1 + 0.25 * pattern / pattern.std())[..., None] * VIGNETTE**0.3


def hand(image):
    skin = np.full_like(image, (170, 105, 90))
    for x in (60, 140, 230):
        cv2.line(skin, (x, 0), (x + 25, HEIGHT), (70, 30, 25), 9)
    return blurred(skin, 7) * VIGNETTE


# Each has the reasons that suit it. These hide the scene even from one who never saw it.
OBSTRUCTIONS = {
    "black": (lambda image: image * 0 + 8, {"dark"}),
    "white": (lambda image: image * 0.03 + 250, {"white-out"}),
    "glare": (lambda image: image * 6 + 200, {"white-out"}),
    "blue tape": (lambda image: image * 0.02 + (40, 80, 190) * VIGNETTE, {"covered"}),
    "weave": (lambda image: cloth(np.sin(ACROSS * 0.8) * np.sin(DOWN * 0.8), (150, 150, 120)), {"covered"}),
    "check": (lambda image: cloth((ACROSS // 10 + DOWN // 10) % 2 - 0.5, (60, 120, 80)), {"covered"}),
    "felt": (lambda image: cloth(blurred(GRAIN[:HEIGHT], 2), (110, 100, 130)), {"covered"}),
    "folds": (lambda image: cloth(blurred(GRAIN[:HEIGHT], 9), (130, 130, 130)), {"covered", "blurred"}),
    "hand": (hand, {"covered", "blurred"}),
    "defocus": (lambda image: blurred(image, 6), {"covered", "blurred"}),
    "paint": (lambda image: blurred(image, 5) * 0.3 + 120, {"covered", "blurred"}),
}
FAULTS = OBSTRUCTIONS | {
    "spray": (lambda image: blurred(image, 2) * 0.15 + 140, {"covered", "blurred"}),
    "mostly covered": (lambda image: np.where(ACROSS[..., None] < 240, 90, image), {"covered", "turned"}),
    "turned away": (lambda image: room(99), {"turned"}),
    "turned aside": (lambda image: np.hstack([image[:, 90:], room(99)[:, :90]]), {"turned"}),
    "tilted": (lambda image: np.vstack([room(99)[:60], image[:-60]]), {"turned"}),
}
LIGHTING = {
    "dimmed": lambda image: image * 0.2,
    "brighter": lambda image: image * 1.5,
    "infrared": lambda image: (
        (((image @ (0.8, 0.3, -0.1)).clip(0) / 255) ** 0.6)[..., None] * VIGNETTE * (230, 230, 230)
    ),
    "red lamp": lambda image: image * (0.6, 0.1, 0.1) * np.roll(VIGNETTE, 60, 1),
    "nudged": lambda image: np.roll(image, (5, 9), (0, 1)),
    "someone in front": lambda image: np.where(np.abs(ACROSS - 150)[..., None] < 50, 60, image),
}


def fault_after(before, after):
    view = ViewTracker(600)
    assert [view.fault(time_s, EdgeMap(filmed(before, time_s)), False) for time_s in (0, 3)] == [None, None]
    return view.fault(4, EdgeMap(filmed(after, 4)), False)


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_named_in_any_room(name):
    spoil, reasons = FAULTS[name]
    assert {fault_after(room(seed), spoil(room(seed))) for seed in range(6)} <= reasons
    if name in OBSTRUCTIONS:
        assert {EdgeMap(filmed(spoil(room(seed)), 0)).fault() for seed in range(6)} <= reasons


@pytest.mark.parametrize("name", LIGHTING)
def test_another_light_is_no_fault_either_way(name):
    for seed in range(6):
        pair = room(seed), LIGHTING[name](room(seed))
        assert (fault_after(*pair), fault_after(*pair[::-1])) == (None, None)


@pytest.fixture
def story(tmp_path, encode, events):
    """The events of a clip whose scene at each time is `scene(time_s)`."""

    def run(seconds, scene, **settings):
        pictures = (filmed(scene(number / FPS), number / FPS) for number in range(seconds * FPS))
        return events(encode(tmp_path / "a.mp4", pictures, fps=FPS), **settings)

    return run


@pytest.fixture
def burning(scenes):
    def paint(image):
        scenes.flame()(image := image.copy(), 0)
        return image

    return paint


def kinds(found):
    return [event["event"] for event in found]


@pytest.mark.parametrize("name", ["black", "felt", "turned away"])
def test_going_blind_during_an_alarm_is_told_and_never_clears_it(story, burning, name):
    (spoil, reasons), scene = FAULTS[name], room(1)
    spoilt = spoil(scene)
    found = story(12, lambda time_s: burning(scene) if time_s < 4 else spoilt, clear_s=1, turned_s=4)
    assert kinds(found) == ["alarm", "blind", "end"]
    _, blind, end = found
    assert (blind["time_s"], blind["since_s"], blind["alarm_ids"]) == (6.8, 4, [1]) and blind[
        "reason"
    ] in reasons
    assert (end["state"], end["alarms"]) == ("blind", 1) and "blind" in end["warning"]


def test_an_alarm_clears_only_once_the_camera_has_seen_its_place_again(story, burning):
    scene, other = room(2), room(3)
    found = story(15, lambda t: burning(scene) if t < 4 else other if t < 8 else scene, clear_s=3)
    assert kinds(found) == ["alarm", "blind", "online", "clear", "end"]
    assert found[3]["time_s"] == pytest.approx(found[2]["time_s"] + 3, abs=0.3) and "warning" not in found[4]


def test_a_fire_in_the_view_of_a_turned_camera_is_a_new_alarm(story, burning):
    scene, other = room(2), room(3)
    found = story(13, lambda t: burning(scene) if t < 4 else other if t < 8 else burning(other))
    assert [(each["event"], each.get("id")) for each in found[:3]] == [
        ("alarm", 1),
        ("blind", None),
        ("alarm", 2),
    ]


def test_a_camera_that_vibrates_is_still_told_to_be_turned(story):
    scene, other = room(4), room(5)
    found = story(7, lambda t: np.roll(scene if t < 3 else other, int(6 * np.sin(11 * t)), 1))
    assert [(each["event"], each.get("reason")) for each in found] == [("blind", "turned"), ("end", None)]


def test_a_new_aim_is_accepted_in_time(story):
    scene, other = room(4), room(5)
    found = story(12, lambda time_s: scene if time_s < 3 else other, turned_s=5)
    assert kinds(found) == ["blind", "online", "end"]


@pytest.mark.parametrize(("dark_s", "told"), [(1.5, []), (4, ["blind", "online"])])
def test_lights_that_go_out_until_the_infrared_comes_on_are_no_fault_for_long(story, dark_s, told):
    scene, night = room(0), LIGHTING["infrared"](room(0))
    found = story(11, lambda t: scene if t < 3 else scene * 0.01 if t < 3 + dark_s else night)
    assert kinds(found) == [*told, "end"]


def test_a_panning_camera_raises_nothing_but_clears_no_alarm_that_it_left_behind(story, burning):
    wide = np.hstack([room(seed) for seed in range(3)])

    def pan(time_s):
        left = int(20 * time_s + 60 * max(0, time_s - 4))
        return np.hstack([burning(wide[:, :WIDTH]), wide[:, WIDTH:]])[:, left : left + WIDTH]

    assert kinds(story(10, pan, clear_s=2)) == ["alarm", "end"]


def test_an_alarm_from_another_view_does_not_clear(scenes, orange):
    tracker, detector = AlarmTracker({"fire": 0.5}, WatchSettings(clear_s=1)), orange()
    for time_s in np.arange(40) / FPS:
        tracker.update(
            time_s, scenes.shot(scenes.flame(end_s=4), time_s=time_s), detector, view=int(time_s >= 4)
        )
    assert tracker.standing == [1]


def constant(rate):
    return {"b": rate, "maxrate": rate, "bufsize": rate, "x264-params": "nal-hrd=cbr"}


ENCODERS = [
    {"crf": "23", "g": "250"},
    {"crf": "28", "g": "10"},
    constant("100k") | {"g": "10"},
    constant("400k") | {"g": "5"},
    constant("200k") | {"g": "250"},
]


@pytest.mark.parametrize("x264", ENCODERS, ids=lambda x264: f"{x264.get('crf') or x264['b']}-{x264['g']}")
@pytest.mark.parametrize("frozen", [True, False])
def test_a_frozen_picture_under_a_clock_is_told_from_a_quiet_room(tmp_path, encode, x264, frozen):
    number = ENCODERS.index(x264)
    scene, clock = room(number), [(4, 14), (150, 174), (80, 90)][number % 3]
    still = scene + 2 * GRAIN[:HEIGHT]
    pictures = (
        filmed(still, time_s, 0, clock) if frozen and time_s >= 3 else filmed(scene, time_s, 2, clock)
        for time_s in np.arange(20 * FPS) / FPS
    )
    detector, states = FreezeDetector(10), []
    for frame in Video(encode(tmp_path / "a.mkv", pictures, fps=FPS, x264=x264)):
        detector.update(frame)
        states.append(detector.frozen)
    assert not any(states[: 10 * FPS]) and set(states[18 * FPS :]) == {frozen} and any(states) == frozen


def test_a_picture_that_freezes_during_an_alarm_never_clears_it(tmp_path, encode, events, burning):
    scene = room(0)
    pictures = [
        filmed(burning(scene), t) if t < 4 else filmed(scene, t, 0) for t in np.arange(18 * FPS) / FPS
    ]
    found = events(encode(tmp_path / "a.mp4", pictures, fps=FPS), clear_s=3)
    assert kinds(found) == ["alarm", "frozen", "end"] and found[1]["alarm_ids"] == [1]
    assert found[1]["time_s"] <= 4 + 15 and found[2]["state"] == "frozen"


def states(found, last):
    """Of each event up to the status that first shows `last`."""
    told = []
    while not told or told[-1] != ("status", last):
        event = next(found)
        told.append((event["event"], event.get("state")))
        assert event["time_s"] < 60
    return told, event


def test_a_black_live_camera_is_blind_in_its_status_too(motion_jpeg, orange):
    inputs = addresses.parse([motion_jpeg(lambda time_s: np.zeros((HEIGHT, WIDTH, 3), np.uint8))])
    with closing(watch(inputs, orange(), WatchSettings(status_s=1, blind_s=1))) as found:
        told, status = states(found, "blind")
    assert ("blind", None) in told and status["reason"] == "dark"


def test_a_camera_whose_frames_wait_too_long_is_overloaded_until_they_do_not(
    motion_jpeg, orange, monkeypatch
):
    monkeypatch.setattr("surveillance.health.monitor._LONGEST_WAIT_S", 0.6)
    monkeypatch.setattr("surveillance.health.monitor._OVERLOADED_S", 1.0)

    class Slow(orange):
        def __call__(self, image):
            time.sleep(pause_s)
            return super().__call__(image)

    scene, pause_s = room(0), 0.25
    inputs = addresses.parse([motion_jpeg(lambda time_s: filmed(scene, time_s))] * 3)
    with closing(watch(inputs, Slow(), WatchSettings(status_s=1))) as found:
        first = (event for event in found if event["camera"] == inputs[0].name)
        assert ("overloaded", None) in states(first, "overloaded")[0]
        pause_s = 0
        assert ("online", None) in states(first, "online")[0]


class Nothing:
    """A detector that finds nothing."""

    thresholds = {"fire": 0.5}  # noqa: RUF012

    def __call__(self, image):
        return Detections(np.empty((0, 4)), np.empty(0), np.empty(0, int))


@pytest.mark.skipif("STOKEHOLD_DATA" not in os.environ, reason="needs the real data")
@pytest.mark.parametrize("folder", ["train", "bench"])
def test_real_clips_raise_no_event_without_cause(events, folder):
    root = Path(os.environ["STOKEHOLD_DATA"], folder, "video")
    clips = [path for path in root.glob("*/*") if path.suffix != ".xml"]
    found = events(*clips, detector=Nothing())
    assert kinds(found).count("end") == len(clips) > 20
    told = [
        (Path(each["camera"]).name, each["event"], each.get("reason"), each["time_s"])
        for each in found
        if each["event"] != "end"
    ]
    assert told == []
