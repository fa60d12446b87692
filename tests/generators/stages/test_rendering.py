import numpy as np
import pytest

from blender_scenes.rooms.areas import AREAS
from generators.scenery import plates
from generators.settings import PlanSettings, RenderSettings
from generators.stages.plan import planned_views
from generators.stages.rendering import view_spec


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
    assert len({(view.split, view_spec(view.number, 0, settings, None).area) for view in views}) == 3 * areas
