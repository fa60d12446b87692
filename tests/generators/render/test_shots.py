from dataclasses import fields, replace

import pytest

from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import Landmark, Site
from generators.render.shots import RANGES, draw_shot
from generators.settings import ComposeSettings

SETTINGS = ComposeSettings(smoulder_share=1, haze_share=1)


@pytest.fixture
def plate(bare_plate):
    """With a fire of each sort in sight, and every light."""
    sites = tuple(Site(kind, (0, 0, 0), 0, 1.0, 2.0) for kind in ("pool", "deckhead"))
    marks = tuple(Landmark(name, (0, 0, 1)) for name in LIGHTS)
    glows = dict.fromkeys(["emergency", *(light.group for light in LIGHTS.values())])
    return replace(bare_plate, view=replace(bare_plate.view, sites=sites, landmarks=marks), glows=glows)


def other(value):
    if isinstance(value, tuple):
        return value[::-1] if len(value) > 2 else (2 * value[0], 2 * value[1])
    return 4 * value + 1


def test_every_range_steers_what_is_drawn(plate):
    for part in fields(RANGES):
        usual = getattr(RANGES, part.name)
        for field in fields(usual):
            changed = replace(usual, **{field.name: other(getattr(usual, field.name))})
            ranges = replace(RANGES, **{part.name: changed})
            assert any(
                draw_shot(plate, str(n), "train", 1, SETTINGS, ranges)
                != draw_shot(plate, str(n), "train", 1, SETTINGS)
                for n in range(300)
            ), f"{part.name}.{field.name}"


def test_narrow_ranges_give_what_was_asked_and_leave_the_rest_alone(plate):
    ranges = replace(
        RANGES,
        fire=replace(RANGES.fire, temperature_k=(1800, 1800)),
        sensor=replace(RANGES.sensor, gamma=(2, 2)),
    )
    for n in range(10):
        usual, steered = (draw_shot(plate, str(n), "train", 1, SETTINGS, each) for each in (RANGES, ranges))
        fires = tuple(replace(fire, kelvin=1800) for fire in usual.fires)
        assert (steered.fires, steered.sensor) == (fires, replace(usual.sensor, gamma=2))
        assert (steered.lens, steered.lighting, steered.haze) == (usual.lens, usual.lighting, usual.haze)
