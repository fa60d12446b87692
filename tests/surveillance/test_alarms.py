"""With a detector that takes anything orange for fire, only flames raise an alarm."""

import cv2
import numpy as np
import pytest

from curation.media.video import Video
from surveillance import zones
from surveillance.alarms import AlarmTracker
from surveillance.evidence import flicker
from surveillance.settings import WatchSettings
from training.inference.detections import Detections


class Boxes:
    """A detector that always finds the same box."""

    def __init__(self, box, score):
        self.thresholds = {"fire": 0.5}
        self.found = Detections(np.array([box], float), np.array([score]), np.array([0]))

    def __call__(self, image):
        return self.found


@pytest.fixture
def judge(scenes, orange):
    def run(
        *painters, seconds=8, fps=5, detector=None, masks=(), alter=lambda image, time_s: image, **settings
    ):
        detector = detector or orange()
        tracker = AlarmTracker(detector.thresholds, WatchSettings(**settings), zones.parse(masks, ["a"])["a"])
        return [
            (time_s, change)
            for time_s in np.arange(round(seconds * fps)) / fps
            for change in tracker.update(
                time_s, alter(scenes.shot(*painters, time_s=time_s), time_s), detector
            )
        ]

    return run


@pytest.mark.parametrize("shaken", [False, True])
def test_a_flame_raises_one_alarm_where_it_is(scenes, judge, shaken):
    [(time_s, alarm)] = judge(scenes.lamp, scenes.flame(start_s=2), *[scenes.shake] * shaken)
    assert alarm.event == "alarm" and 3 <= time_s <= 6 and alarm.since_s == 2
    assert alarm.box[0] < 120 < alarm.box[2] and alarm.box[1] < 115 < alarm.box[3]
    assert not alarm.growing


@pytest.mark.parametrize("shaken", [False, True])
@pytest.mark.parametrize(
    "name", ["lamp", "stuttering_lamp", "flashing_lamp", "beacon", "neon", "walker", "torches"]
)
def test_what_only_looks_like_fire_raises_none(scenes, judge, name, shaken):
    assert not judge(getattr(scenes, name), *[scenes.shake] * shaken)


@pytest.mark.parametrize("burning", [False, True])
def test_a_noisy_sensor_is_no_flicker_and_hides_none(scenes, judge, burning):
    def grainy(image, time_s):
        return np.clip(image + scenes.rng.normal(0, 9, (160, 240, 1)), 0, 255).astype(np.uint8)

    assert len(judge(scenes.lamp, *[scenes.flame()] * burning, alter=grainy)) == burning


def test_a_pale_flame_that_the_model_misses_is_found_with_the_background_dimmed(scenes, judge, orange):
    class ByNight(orange):
        def __call__(self, image):
            return super().__call__(image * (image.mean() < 100))

    def daylight(image, time_s):
        image[:] = np.where(image[..., :1] > 200, (255, 210, 175), image // 4 + 135)

    assert not len(ByNight()(scenes.shot(scenes.flame(), daylight)).scores)
    [(time_s, alarm)] = judge(scenes.flame(), daylight, detector=ByNight())
    assert time_s <= 5 and alarm.box[0] < 120 < alarm.box[2]


def test_a_small_sign_repeats_through_coarse_compression_too(scenes, judge, encode, tmp_path):
    def bulbs(image, time_s):
        for bulb, angle in enumerate(np.arange(12) * np.pi / 6):
            if (bulb + int(time_s * 7)) % 3:
                cv2.circle(
                    image, (int(60 + 6 * np.cos(angle)), int(50 + 6 * np.sin(angle))), 1, (255, 170, 30), -1
                )

    frames = [frame.rgb() for frame in Video(encode(tmp_path / "a.mp4", scenes.clip(8, bulbs), crf=33))]
    boxed = Boxes((51, 41, 70, 60), 0.7)
    assert not judge(detector=boxed, alter=lambda image, time_s: frames[round(10 * time_s)])


@pytest.mark.parametrize(("light", "score", "alarms"), [(1.0, 0.1, 1), (0.6, 0.1, 0), (0.6, 0.7, 1)])
def test_what_billows_without_glowing_needs_a_surer_model(scenes, judge, light, score, alarms):
    def lit(image, time_s):
        image[:] = image * light

    assert len(judge(scenes.flame(), lit, detector=Boxes((106, 92, 134, 132), score))) == alarms


def test_it_is_flicker_that_refuses_a_lamp(scenes, judge):
    assert [change.event for _, change in judge(scenes.lamp, flicker=0)] == ["alarm"]


@pytest.mark.parametrize("fps", [3, 5, 10])
def test_the_hold_is_in_seconds_at_any_frame_rate(scenes, judge, fps):
    [(time_s, _)] = judge(scenes.flame(start_s=3), seconds=11, fps=fps, hold_s=4)
    assert 7 <= time_s <= 9.5


def test_a_camera_of_one_frame_a_second_still_alarms_even_if_padded_with_copies(scenes, judge):
    assert len(judge(scenes.flame(), seconds=12, fps=1)) == 1
    stills = scenes.clip(12, scenes.flame(), fps=1)
    assert len(judge(seconds=12, alter=lambda image, time_s: stills[int(time_s)])) == 1


def test_a_flash_of_flame_is_not_enough(scenes, judge):
    assert not judge(scenes.flame(start_s=3, end_s=3.7))


def test_a_detector_that_misses_half_the_frames_is_enough(scenes, judge, orange):
    class Patchy(orange):
        def __call__(self, image):
            found = super().__call__(image)
            return found.where(scenes.rng.random(len(found.scores)) < 0.5)

    assert len(judge(scenes.flame(), detector=Patchy())) == 1


@pytest.mark.parametrize(
    ("score", "sparking", "alarms"), [(0.15, False, 1), (0.55, True, 0), (0.8, True, 1), (0.02, False, 0)]
)
def test_flicker_makes_up_for_a_low_score_unless_sparks_fall(scenes, judge, score, sparking, alarms):
    detector = Boxes((106, 92, 134, 132), score)
    assert len(judge(scenes.flame(), *[scenes.sparks] * sparking, detector=detector)) == alarms


def lone_spark(image, time_s):
    x = 60 + round(time_s * 5) % 4 * 13 + 75 * (round(time_s * 5) % 8 > 3)
    cv2.line(image, (x, 145), (x + 2, 148), (255, 230, 190), 2)


@pytest.mark.parametrize(
    ("glare", "sparking", "alarms"),
    [((50, 60, 90), True, 0), ((50, 60, 90), False, 1), ((90, 60, 30), True, 1), ((70, 70, 70), True, 1)],
)
def test_a_rare_spark_overrules_a_blue_glare_but_is_only_an_ember_in_any_other(
    scenes, judge, glare, sparking, alarms
):
    def lit(image, time_s):
        reach = np.exp(-np.hypot(*(np.indices((160, 240)) - np.array((115, 120))[:, None, None])) / 30)
        image[:] = np.clip(image + scenes.rng.uniform(0, 2) * reach[..., None] * glare, 0, 255)
        if sparking and round(time_s * 5) % 3 == 0:
            lone_spark(image, time_s)

    assert len(judge(lit, scenes.flame(), detector=Boxes((106, 92, 134, 132), 0.5))) == alarms


def test_a_flame_in_monochrome_is_no_arc(scenes, judge):
    def grey(image, time_s):
        return image[..., :1].repeat(3, 2) - np.array((0, 1, 0), np.uint8)

    assert len(judge(scenes.flame(), lone_spark, detector=Boxes((106, 92, 134, 132), 0.5), alter=grey)) == 1


@pytest.mark.parametrize(("upright", "alarms"), [(True, 1), (False, 0)])
def test_one_spark_a_frame_overrules_a_sideways_stream_but_no_upright_flame(scenes, judge, upright, alarms):
    def stream(image, time_s):
        for y in scenes.rng.integers(96, 130, 9).tolist():
            cv2.line(image, (108, y), (int(scenes.rng.uniform(118, 134)), y), scenes.ORANGE, 2)

    painter, boxed = scenes.flame() if upright else stream, Boxes((106, 92, 134, 132), 0.5)
    assert len(judge(painter, detector=boxed)) == 1
    assert len(judge(painter, lone_spark, detector=boxed)) == alarms


@pytest.mark.parametrize("box", [(244, 92, 264, 112), (106, 164, 126, 184), (-24, 92, -4, 112)])
def test_a_track_that_has_left_the_picture_is_judged_like_any_other(judge, box):
    assert not judge(detector=Boxes(box, 0.5))
    assert len(judge(detector=Boxes(box, 0.5), flicker=0)) == 1


def test_flicker_that_falls_a_little_short_alarms_later(scenes, judge, monkeypatch):
    def alarmed_s(levels):
        monkeypatch.setattr(flicker, "flicker", lambda *_: levels)
        found = judge(scenes.flame(), seconds=12, detector=Boxes((106, 92, 134, 132), 0.5), flicker=1)
        return [round(time_s, 1) for time_s, _ in found]

    assert [alarmed_s(levels) for levels in (5, 1, 0.7, 0.5)] == [[3.4], [3.4], [5.0], []]


@pytest.mark.parametrize(("light", "alarms"), [(1.0, 1), (0.6, 0)])
def test_what_the_model_finds_only_with_the_background_dimmed_must_glow(scenes, judge, light, alarms):
    class Dimmed(Boxes):
        def __call__(self, image):
            return self.found.where(np.array([image[:60].mean() < 35]))

    def lit(image, time_s):
        image[:] = image * light

    assert len(judge(scenes.flame(), lit, detector=Dimmed((106, 92, 134, 132), 0.9))) == alarms


@pytest.mark.parametrize(
    ("colour", "px_per_s", "alarms"),
    [((255, 255, 160), 5, 1), ((255, 255, 160), 0, 0), ((255, 150, 30), 5, 0)],
)
def test_a_glare_that_keeps_growing_needs_no_flicker(judge, colour, px_per_s, alarms):
    def glare(image, time_s):
        cv2.circle(image, (120, 80), int(12 + px_per_s * time_s), colour, -1)

    assert [each.event for _, each in judge(glare)].count("alarm") == alarms


def test_two_fires_are_two_alarms(scenes, judge):
    found = judge(scenes.flame(40), scenes.flame(200, start_s=3))
    assert [(change.number, change.box[0] > 120) for _, change in found] == [(1, False), (2, True)]


def test_a_growing_fire_says_so_and_is_told_again(scenes, judge):
    found = [each for _, each in judge(scenes.flame(size=lambda time_s: 0.5 + 0.25 * time_s), seconds=10)]
    assert [each.event for each in found][:2] == ["alarm", "growing"]
    assert all(each.growing and each.number == 1 for each in found)


def test_an_alarm_clears_and_a_new_fire_alarms_again(scenes, judge):
    found = judge(scenes.flame(end_s=4), scenes.flame(start_s=11), seconds=15, clear_s=3)
    assert [(each.event, each.number) for _, each in found] == [("alarm", 1), ("clear", 1), ("alarm", 2)]


def test_a_frozen_picture_clears_no_alarm(scenes, judge):
    still = scenes.shot(scenes.flame())
    found = judge(scenes.flame(), seconds=20, clear_s=3, alter=lambda image, t: still if t > 4 else image)
    assert [each.event for _, each in found] == ["alarm"]


def test_an_alarm_stands_while_the_model_still_sees_fire_there(scenes, judge):
    def glare(image, time_s):
        if time_s >= 4:
            image[90:132, 105:135] = scenes.ORANGE

    assert [each.event for _, each in judge(scenes.flame(end_s=4), glare, seconds=12, clear_s=2)] == ["alarm"]


def test_a_change_of_resolution_is_neither_a_new_fire_nor_growth(scenes, judge):
    def enlarged(image, time_s):
        return cv2.resize(image, None, fx=2, fy=2) if time_s > 4 else image

    assert len(judge(scenes.flame(), seconds=12, alter=enlarged)) == 1


def test_a_mask_hides_a_flame_until_it_grows_out_of_it(scenes, judge):
    masks = ["0.4,0.5,0.6,0.9"]
    assert not judge(scenes.flame(), masks=masks)
    assert judge(scenes.flame(size=lambda time_s: 2.2), masks=masks)
    assert judge(scenes.flame(40), masks=masks)


@pytest.mark.parametrize("drifting", [False, True])
def test_smoke_must_drift_and_last(scenes, judge, drifting):
    clouds = cv2.GaussianBlur(scenes.rng.normal(0, 1, (500, 60)), (0, 0), 3)

    def plume(image, time_s):
        top = int(time_s * 25) * drifting
        opacity = np.clip(0.5 + 3 * clouds[top : top + 80], 0, 1)[..., None]
        image[20:100, 90:150] = image[20:100, 90:150] * (1 - opacity) + 170 * opacity

    def detector(image):
        return Detections(np.array([[90.0, 20, 150, 100]]), np.array([0.6]), np.array([1]))

    detector.thresholds = {"fire": 0.5, "smoke": 0.5}
    found = judge(plume, detector=detector, seconds=10)
    assert [(each.label, time_s > 5) for time_s, each in found] == [("smoke", True)] * drifting
