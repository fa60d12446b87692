import numpy as np
import pytest

from blender_scenes.rooms.layout import AREAS, build_room
from blender_scenes.scene import KINDS
from generators import plates
from generators.plan import planned_views
from generators.rendering import order_of
from generators.settings import PlanSettings, RenderSettings


@pytest.mark.parametrize("area", AREAS)
def test_rooms_follow_their_seed_and_are_sound(area):
    rooms = [build_room(area, np.random.default_rng(seed)) for seed in (0, 0, *range(1, 8))]
    assert np.array_equal(rooms[0].meshes[None].vertices, rooms[1].meshes[None].vertices)
    assert len({room.meshes[None].vertices.tobytes() for room in rooms}) == len(rooms) - 1
    for room in rooms:
        vertices = room.meshes[None].vertices
        assert np.isfinite(vertices).all() and room.main_sites
        for site in room.sites:
            assert site.kind in KINDS and site.headroom_m > 0.4
            assert (vertices.min(0) < site.heart).all() and (site.heart < vertices.max(0)).all()


def test_cameras_have_room_and_see_an_ignition_point(generated):
    found = [plates.load(path) for path in (generated / ".work/plates").glob("*.exr")]
    assert len(found) == 3
    for plate in found:
        assert plate.view.sites and np.median(plate.depth) > 1.5 and np.mean(plate.depth < 0.3) < 0.01


@pytest.mark.parametrize("areas", range(1, 7))
def test_views_are_split_six_two_two_and_every_area_reaches_every_split(areas):
    views = planned_views(PlanSettings(count=300, images_per_view=1))
    settings = RenderSettings(areas=tuple(AREAS)[:areas])
    assert [sum(view.split == split for view in views) for split in ("train", "val", "test")] == [180, 60, 60]
    assert len({(view.split, order_of(view.number, 0, settings, None).area) for view in views}) == 3 * areas
