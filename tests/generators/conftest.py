import subprocess
import sys

import numpy as np
import pytest

from blender_scenes.scene import MAIN_LAMPS, Site, View, glow_group, look_at
from generators.scenery.plates import Plate


@pytest.fixture(scope="session")
def command():
    def run(*arguments, ok=True):
        done = subprocess.run(
            [sys.executable, "-m", "stokehold", *map(str, arguments)], capture_output=True, text=True
        )
        assert (done.returncode == 0) == ok, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def options():
    return ["--seed", 5, "--size", 160, "--per-view", 8]


@pytest.fixture(scope="session")
def generated(command, options, tmp_path_factory):
    out = tmp_path_factory.mktemp("generated") / "a set"
    command("generate", out, "--count", 20, "--workers", 2, *options)
    return out


@pytest.fixture(scope="session")
def simulated(generated):
    return generated / ".work/simulations"


@pytest.fixture
def bare_plate():
    """A grey void, with a pool 5 m ahead of the camera and a strong glow everywhere."""
    camera = look_at(np.array((0, -5, 0.8)), np.array((0, 0, 0.8)), 0.8, 320, 240)
    grey = np.full((240, 320, 3), 0.09, np.float32)
    view = View(camera, (Site("pool", (0, 0, 0), 0, 1.0, 4.0),))
    glows = {glow_group(0): np.full((120, 160, 3), 0.05, np.float32)}
    return Plate(
        view, "void", np.full((240, 320), 20, np.float32), 5 * grey, dict.fromkeys(MAIN_LAMPS, grey), glows
    )
