import numpy as np
import pytest

from blender_scenes.fire_kinds import FIRE_KINDS
from blender_scenes.rooms.areas import AREAS
from blender_scenes.rooms.layout import build_room


@pytest.mark.parametrize("area", AREAS)
def test_rooms_follow_their_seed_and_are_sound(area):
    rooms = [build_room(area, np.random.default_rng(seed)) for seed in (0, 0, *range(1, 8))]
    assert np.array_equal(rooms[0].meshes[None].vertices, rooms[1].meshes[None].vertices)
    assert len({room.meshes[None].vertices.tobytes() for room in rooms}) == len(rooms) - 1
    for room in rooms:
        vertices = room.meshes[None].vertices
        assert np.isfinite(vertices).all() and room.main_sites
        for site in room.sites:
            assert site.kind in FIRE_KINDS and site.headroom_m > 0.4
            assert (vertices.min(0) < site.flame_centre).all() and (site.flame_centre < vertices.max(0)).all()
