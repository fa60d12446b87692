from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as rle

from generators.camera import overlay
from generators.camera.lens import Lens, LensRanges, draw_lens
from generators.fire.fires import Plume
from generators.render import capture, labels
from generators.render.shots import draw_shot
from generators.scenery import photographs
from generators.settings import CameraSettings, ComposeSettings
from generators.smoke.haze import Haze

PLAIN = ComposeSettings(
    fire_share=1,
    smoke_share=0,
    haze_share=0,
    lighting={"full": 1},
    camera=CameraSettings(time_stamps=0, noise=0),
)


@pytest.fixture
def shot(bare_plate):
    drawn = draw_shot(bare_plate, "labels", "train", 1, PLAIN)
    fire = replace(drawn.fires[0], width_m=0.7, height_m=1.6, lean=(0, 0), radiance=40)
    fire = replace(fire, sootiness=1, raggedness=1, patchiness=0)
    return replace(drawn, fires=(fire,), lens=Lens(), sensor=replace(drawn.sensor, adaptation=1))


def test_a_flame_wholly_behind_an_engine_gets_no_box_though_it_glows(bare_plate, shot, simulated):
    bare_plate.depth[:] = 3
    hidden = capture.take(bare_plate, shot, simulated)
    unlit = capture.take(bare_plate, replace(shot, fires=()), simulated)
    assert hidden.boxes == ()
    assert hidden.gain < 0.9 * unlit.gain


def test_a_half_hidden_flame_gets_a_box_on_the_visible_half(bare_plate, shot, simulated):
    (whole,) = capture.take(bare_plate, shot, simulated).boxes
    bare_plate.depth[:, :160] = 3
    (half,) = capture.take(bare_plate, shot, simulated).boxes
    assert whole.xyxy[0] < 140
    assert 156 <= half.xyxy[0] <= 160
    assert half.xyxy[2] == pytest.approx(whole.xyxy[2], abs=3)
    assert whole.attributes["visible_fraction"] == pytest.approx(1, abs=0.1)
    assert half.attributes["visible_fraction"] == pytest.approx(0.5, abs=0.2)


def test_haze_dims_a_flame_without_counting_as_hiding_it(bare_plate, shot, simulated):
    (box,) = capture.take(bare_plate, replace(shot, haze=Haze(0.15, 0.5, 0, 0)), simulated).boxes
    assert box.attributes["visible_fraction"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_mask_lies_on_the_flame_through_any_lens(bare_plate, shot, simulated, seed):
    lens = draw_lens(CameraSettings(), LensRanges(), np.random.default_rng(seed)).about(0.3, 0.6)
    picture = capture.take(bare_plate, replace(shot, lens=lens), simulated)
    inside = rle.decode(dict(picture.boxes[0].mask)) > 0
    red = picture.pixels[..., 0]
    assert red[inside].mean() > red[~inside].mean() + 40
    assert np.mean(inside[red >= np.quantile(red[inside], 0.5)]) > 0.9


def test_smoke_without_flame_is_boxed_above_its_source_as_smoke(bare_plate, shot, simulated):
    smoulder = replace(shot.fires[0].scaled(0.5), radiance=0, plume=Plume(0.05, 8))
    (box,) = capture.take(bare_plate, replace(shot, fires=(smoulder,)), simulated).boxes
    _, source_y, _ = bare_plate.view.camera.project((0, 0, 0))
    assert box.label == "smoke"
    assert box.xyxy[0] < 160 < box.xyxy[2]
    assert box.xyxy[1] < source_y - 50 and box.xyxy[3] < source_y + 10


def test_a_flame_too_slight_to_box_is_not_shown_either(bare_plate, shot, simulated):
    bare_plate.depth[:] = 3
    hidden = capture.take(bare_plate, shot, simulated)
    bare_plate.depth[150:152, 159:161] = 20
    keyhole = capture.take(bare_plate, shot, simulated)
    assert keyhole.boxes == ()
    assert np.abs(keyhole.pixels.astype(int) - hidden.pixels).max() < 25


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 55), st.integers(0, 55), st.integers(3, 30)), min_size=1, max_size=4)
)
def test_every_flame_pixel_is_in_a_box_and_every_box_in_the_image(squares):
    masks = [np.zeros((60, 60), np.uint8) for _ in squares]
    for mask, (x, y, side) in zip(masks, squares, strict=True):
        mask[y : y + side, x : x + side] = 1
    left = np.any(masks, axis=0)
    for box in labels.boxes("fire", [(mask, {}) for mask in masks]):
        x1, y1, x2, y2 = box.xyxy
        assert 0 <= x1 < x2 <= 60 and 0 <= y1 < y2 <= 60
        left[int(np.ceil(y1)) : int(y2), int(np.ceil(x1)) : int(x2)] = False
    assert not left.any()


def test_identity_outlives_camera_faults_but_not_another_flame(bare_plate, simulated):
    noisy = PLAIN.model_copy(update={"camera": CameraSettings(noise=3, lowest_quality=10)})
    clean, spoilt = (draw_shot(bare_plate, "same", "train", 1, each) for each in (PLAIN, noisy))
    larger = replace(clean, fires=(clean.fires[0].scaled(1.1),))
    assert clean.faults != spoilt.faults
    assert clean.identity(bare_plate, simulated) == spoilt.identity(bare_plate, simulated)
    assert clean.identity(bare_plate, simulated) != larger.identity(bare_plate, simulated)


def test_nothing_but_the_fire_depends_on_whether_there_is_one(bare_plate):
    for number in range(20):
        burning, calm = (
            draw_shot(
                bare_plate, str(number), "train", 1, ComposeSettings(fire_share=share, smoulder_share=0)
            )
            for share in (1, 0)
        )
        assert burning.fires and replace(burning, fires=()) == calm


def test_a_flame_behind_on_screen_text_gets_no_box(bare_plate, shot, simulated, monkeypatch):
    def write_over_the_middle(image, *_):
        image[:, 80:240] = 255

    monkeypatch.setattr(overlay, "stamp", write_over_the_middle)
    stamped = replace(shot, faults=replace(shot.faults, text_seed=0))
    assert capture.take(bare_plate, stamped, simulated).boxes == ()


def test_a_slow_camera_stays_exposed_for_the_room_before_the_fire(bare_plate, shot, simulated):
    slow = replace(shot, sensor=replace(shot.sensor, adaptation=0))
    unlit, stuck, quick = (
        capture.take(bare_plate, each, simulated).gain for each in (replace(shot, fires=()), slow, shot)
    )
    assert stuck == pytest.approx(unlit, rel=0.02)
    assert quick < 0.9 * unlit


def test_uneven_fuel_opens_gaps_in_the_flame(bare_plate, shot, simulated):
    patchy = replace(shot, fires=(replace(shot.fires[0], patchiness=0.7),))
    whole, broken = (capture.take(bare_plate, each, simulated).boxes[0] for each in (shot, patchy))
    assert 0.2 < rle.area(dict(broken.mask)) / rle.area(dict(whole.mask)) < 0.85


def test_a_squeezing_lens_makes_the_box_taller_and_no_wider(bare_plate, shot, simulated):
    small = replace(shot, fires=(shot.fires[0].scaled(0.6),))
    plain, squeezed = (
        np.diff(np.reshape(capture.take(bare_plate, each, simulated).boxes[0].xyxy, (2, 2)), axis=0)[0]
        for each in (small, replace(small, lens=Lens(squeeze=1.5)))
    )
    assert squeezed / plain == pytest.approx((1, 1.5), abs=0.1)


def test_fires_in_a_photograph_keep_out_of_its_white_sky():
    image = np.full((120, 160, 3), 255, np.uint8)
    image[90:] = 80
    plates = [photographs.plate_of(image, None, np.random.default_rng(seed)) for seed in range(30)]
    rows = [plate.view.camera.project(site.position)[1] for plate in plates for site in plate.view.sites]
    assert np.mean(np.array(rows) > 75) > 0.9
