"""Each setting of `render` moves what it names."""

from collections import Counter

import cv2
import numpy as np
import pytest
from joblib.externals import loky

from blender_scenes import views
from blender_scenes.camera_placement import distance
from blender_scenes.rooms.layout import build_room
from blender_scenes.rooms.nuisances import NUISANCES
from blender_scenes.scene import SceneError
from curation.dataset import Record
from generators.scenery import photographs
from generators.settings import RenderSettings
from generators.stages.rendering import view_spec


@pytest.fixture(scope="module")
def blender():
    """Blender cannot be loaded into this process, which other tests have given OpenVINO."""
    with loky.ProcessPoolExecutor(1) as process:
        yield lambda *call: process.submit(*call).result()


def spec(number, **settings):
    return view_spec(number, 0, RenderSettings(**settings), None)


def test_the_camera_is_the_one_asked_for_and_sees_only_the_kinds_asked_for(blender):
    asked = {"kinds": "spray,cabinet", "distance_m": (3, 4), "mount_height_m": 2.1, "field_of_view_deg": 100}
    seen = [blender(views.set_view, spec(n, size=200, height=80, **asked), 1)[0] for n in range(2)]
    assert {site.kind for view in seen for site in view.sites} == {"spray", "cabinet"}
    for view in seen:
        camera = view.camera
        assert (camera.width, camera.height, camera.position[2]) == (200, 80, 2.1)
        assert np.degrees(2 * np.arctan(100 / camera.focal_px)) == pytest.approx(100, abs=0.01)
        assert all(2.98 < np.linalg.norm(site.flame_centre - camera.position) < 4.02 for site in view.sites)


def test_occlusion_hides_the_flames_in_the_traced_depth(blender):
    def hidden(asked):
        view, _ = views.set_view(asked, 1)
        depth, shares = views.trace_passes(view, 1).depth, []
        for site in view.sites:
            centre, away = np.split(view.camera.project(site.flame_centre), [2])
            reach = np.array([0.15, 0.25]) * view.camera.focal_px / away
            (left, top), (right, bottom) = np.maximum([centre - reach, centre + reach], 0).astype(int)
            shares.append(np.mean(depth[top : bottom + 1, left : right + 1] < away - 0.3))
        return np.mean(shares)

    clear, behind = (blender(hidden, spec(0, size=128, kinds="pool", occlusion=x)) for x in (0, (0.5, 0.7)))
    assert clear < 0.15 and behind > 0.35


def test_cycles_traces_a_fisheye_along_our_own_rays(blender):
    def depths():
        view, _ = views.set_view(spec(1, size=128, height=72, fisheye=True, field_of_view_deg=180), 1)
        camera, some = view.camera, np.s_[1::5, 1::5]
        cast = [[distance(camera.position, ray) for ray in row] for row in camera.directions[some]]
        return camera, views.trace_passes(view, 1).depth[some], np.array(cast)

    camera, traced, cast = blender(depths)
    assert np.mean(np.abs(traced / cast - 1) < 0.05) > 0.8
    sideways = np.add(camera.position, camera.axes[0])
    assert camera.project(sideways) == pytest.approx((128, 36, 1), abs=0.01)
    assert camera.project(camera.position + 3 * camera.directions[5, 9]) == pytest.approx(
        (9.5, 5.5, 3), abs=0.01
    )


def test_a_kind_that_no_area_has_is_refused(blender):
    with pytest.raises(SceneError, match="spray fires have no ignition point in switchboard"):
        blender(views.set_view, spec(0, kinds="spray", areas=["switchboard"]), 1)


def test_even_ten_views_are_aimed_by_the_weights():
    aims = Counter(spec(number, kinds={"pool": 7, "leak": 3, "wall": 0}).aimed_kind for number in range(10))
    assert aims.keys() == {"pool", "leak"} and abs(aims["pool"] - 7) <= 1


def test_each_nuisance_is_built_as_often_as_asked():
    def built(factors):
        rooms = (build_room("switchboard", np.random.default_rng(seed), factors) for seed in range(3))
        return Counter(mark.name for room in rooms for mark in room.landmarks)

    usual, more = built({}), built(dict.fromkeys(NUISANCES, 2))
    assert all(more[name] > usual[name] > 0 for name in NUISANCES)
    assert built(dict.fromkeys(NUISANCES, 0) | {"beacon": 1}).keys() == {"beacon"}


def test_a_photograph_and_its_mask_are_cut_to_the_exact_size(tmp_path):
    image = np.zeros((300, 200, 3), np.uint8)
    image[130:170, 80:120] = 255
    cv2.imwrite(str(tmp_path / "a.png"), image)
    cv2.imwrite(str(tmp_path / "a.mask.png"), image)
    record = Record("a", tmp_path / "a.png", 200, 300, "s", "g", attributes={"mask": "a.mask.png"})
    pixels, allowed = photographs.read(record, 100, 64)
    assert pixels.shape == (64, 100, 3) and np.array_equal(allowed, pixels[..., 0] > 127)
    assert cv2.boundingRect(allowed.view(np.uint8)) == (40, 22, 20, 20)
