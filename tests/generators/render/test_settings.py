"""Each setting of `compose` moves what it names."""

from dataclasses import replace

import numpy as np
import pytest

from blender_scenes.scene import Fisheye, Landmark, Site, look_at
from generators.camera.lens import Lens
from generators.render import capture
from generators.render.shots import draw_shot
from generators.scenery import photographs, plates
from generators.settings import ComposeSettings, RenderSettings
from stokehold.steering import resolve


@pytest.fixture
def plate(bare_plate):
    sites = tuple(Site(kind, (0, 0, 0), 0, 1.0, 3.0) for kind in ("pool", "deckhead"))
    view = replace(bare_plate.view, sites=sites, landmarks=(Landmark("hot-work", (0, 0, 1)),))
    return replace(bare_plate, view=view)


def shots(plate, count, changes):
    settings = resolve(changes={f"compose.{key}": value for key, value in changes.items()}).compose
    return [draw_shot(plate, str(number), "train", 1, settings) for number in range(count)]


def black(shot, flaming):
    return any(x.plume and x.plume.albedo < 0.4 and bool(x.radiance) == flaming for x in shot.fires)


@pytest.mark.parametrize(
    ("key", "measure"),
    [
        ("black_smoke_share", lambda shot: black(shot, flaming=True)),
        ("black_smoulder_share", lambda shot: black(shot, flaming=False)),
        ("steam_share", lambda shot: bool(shot.steam)),
        ("sodium_share", lambda shot: "sodium-lamp" in shot.lighting.nuisances),
        ("welding_share", lambda shot: "welding" in shot.lighting.nuisances),
        ("camera.zoom", lambda shot: shot.lens.zoom - 1 - 2 * abs(shot.lens.roll)),
        ("camera.roll", lambda shot: abs(shot.lens.roll)),
        ("camera.barrel_share", lambda shot: shot.lens.barrel),
        ("camera.barrel", lambda shot: shot.lens.barrel),
        ("camera.mirrored", lambda shot: shot.lens.mirrored),
        ("camera.squeezed", lambda shot: shot.lens.squeeze - 1),
        ("camera.infrared_leak", lambda shot: shot.sensor.crosstalk[1] > 0.1),
        ("camera.glare", lambda shot: shot.sensor.bloom),
        ("camera.vignetting", lambda shot: shot.sensor.vignette),
    ],
)
def test_0_gives_none_and_more_gives_more(plate, key, measure):
    smoky = {"smoke_share": 1, "smoulder_share": 1, "fire_share": 0.5}
    none, some, most = (
        np.mean([measure(x) for x in shots(plate, 24, smoky | {key: n})]) for n in (0, 0.4, 1)
    )
    assert abs(none) < 1e-4 < some < most


@pytest.mark.parametrize("size", [(0.05, 0.08), (0.3, 0.4)])
def test_boxes_are_about_as_high_as_the_flame_size(bare_plate, simulated, size):
    drawn = shots(bare_plate, 8, {"flame_size": size, "fire_share": 1, "smoke_share": 0, "haze_share": 0})
    boxes = [box for shot in drawn for box in capture.take(bare_plate, shot, simulated).boxes]
    assert len(boxes) == 8
    assert 0.8 * size[0] < np.median([(box.xyxy[3] - box.xyxy[1]) / 240 for box in boxes]) < 1.2 * size[1]


@pytest.mark.parametrize("turn_deg", [0, 80])
def test_a_fisheye_boxes_a_flame_where_and_as_high_as_its_angles_say(
    bare_plate, simulated, tmp_path, turn_deg
):
    pinhole, turn = bare_plate.view.camera, np.radians(turn_deg)
    aim = np.add(pinhole.position, (-np.sin(turn), np.cos(turn), 0))
    axes = look_at(np.array(pinhole.position), aim, 1, 320, 240).axes
    view = replace(bare_plate.view, camera=Fisheye(pinhole.position, axes, 100, 320, 240))
    plates.save(replace(bare_plate, view=view), tmp_path / "plate.exr")
    (shot,) = shots(bare_plate, 1, {"fire_share": 1, "smoke_share": 0, "haze_share": 0, "flame_size": 0.5})
    shot = replace(shot, lens=Lens(), faults=replace(shot.faults, text_seed=None))
    (usual,), (wide,) = (
        capture.take(x, shot, simulated).boxes for x in (bare_plate, plates.load(tmp_path / "plate.exr"))
    )
    x1, y1, x2, y2 = wide.xyxy
    assert (x1 + x2) / 2 == pytest.approx(160 + 100 * turn, abs=6)
    height = (usual.xyxy[3] - usual.xyxy[1]) / pinhole.focal_px * 100 / np.sinc(turn / np.pi)
    assert y2 - y1 == pytest.approx(height, rel=0.2)
    assert wide.attributes["visible_fraction"] > 0.9


def test_named_kinds_burn_by_their_weights_and_never_as_another(plate):
    drawn = shots(replace(plate, kinds={"pool": 1, "deckhead": 4}), 150, {"fire_share": 1})
    kinds = [fire.kind for shot in drawn for fire in shot.fires]
    assert all(shot.fires for shot in drawn) and set(kinds) == {"pool", "deckhead"}
    assert kinds.count("deckhead") / len(kinds) == pytest.approx(0.8, abs=0.08)


def test_photographs_follow_the_kinds_distance_and_nuisances():
    render = RenderSettings(
        kinds={"spray": 3, "leak": 1}, distance_m=(2, 3), nuisances={"work-lamp": 0, "hot-work": 0}
    )
    image, ranges = np.full((64, 64, 3), 80, np.uint8), photographs.ranges_of(render)
    made = [photographs.plate_of(image, None, np.random.default_rng(n), ranges) for n in range(120)]
    settings = ComposeSettings(fire_share=1)
    kinds = [x.kind for n, each in enumerate(made) for x in draw_shot(each, str(n), "val", 1, settings).fires]
    assert set(kinds) == {"spray", "leak"} and kinds.count("spray") / len(kinds) == pytest.approx(
        0.75, abs=0.1
    )
    depths = [each.view.camera.project(site.position)[2] for each in made for site in each.view.sites]
    assert np.mean([2 <= depth <= 3 for depth in depths]) > 0.85  # a fire that has spread strays a little
    assert not any(each.view.landmarks for each in made)
