import numpy as np
import pytest

from blender_scenes.scene import Volume, look_at
from generators.fire import physics
from generators.render.measurements import measure_pool
from generators.volumes import layers


@pytest.mark.parametrize(("diameter_m", "measured_hz"), [(0.3, 2.64), (1.0, 1.37)])
def test_the_puffing_formula_is_near_nists_measurements(diameter_m, measured_hz):
    assert physics.puffing_hz(diameter_m) == pytest.approx(measured_hz, rel=0.1)


def test_heskestads_height_worked_out_on_paper():
    assert physics.flame_height_m(1024, 1) == pytest.approx(0.235 * 16 - 1.02)
    assert physics.heat_kw(2.74, 1) == pytest.approx(1024)


@pytest.mark.parametrize("diameter_m", [0.3, 1.0])
def test_a_rendered_pool_fire_has_the_height_and_puffing_of_the_formulas(simulated, diameter_m):
    pool = measure_pool(simulated, diameter_m)
    assert pool.height_m == pytest.approx(pool.formula_height_m, rel=0.2)
    assert pool.puffing_hz == pytest.approx(pool.formula_puffing_hz, rel=0.2)


@pytest.mark.parametrize(("wall_m", "path_m"), [(100, 1.0), (10.25, 0.25), (9, 0.0)])
def test_marching_follows_beer_and_lambert_up_to_the_first_surface(wall_m, path_m):
    to_world = np.diag([0.02, 0.02, 0.02, 1])
    cube = Volume(np.full((51, 51, 51, 2), (1.5, 0), np.float32), np.array([[2, 1, 0]], np.float32), to_world)
    camera = look_at(np.array((0.5, -10, 0.5)), np.array((0.5, 0, 0.5)), 0.2, 64, 64)
    layer = layers.render(cube, camera, np.full((64, 64), wall_m, np.float32))
    middle = tuple(side // 2 for side in layer.opacity.shape)
    absorbed = 1 - np.exp(-1.5 * path_m)
    assert layer.opacity[middle] == pytest.approx(absorbed, abs=0.015)
    assert layer.light[middle] == pytest.approx(absorbed * np.array((2, 1, 0)), abs=0.03)
