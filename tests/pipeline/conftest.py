import subprocess

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def shell():
    """Run a command as a user would. It must succeed unless `ok` is False, and then it must fail."""

    def run(folder, *command, ok=True, **options):
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def photographs():
    """A folder of unrelated pictures, in YOLO's format when they have a fire."""

    def make(folder, seed, fire, count=10):
        folder.mkdir()
        for number in range(count):
            pixels = np.random.default_rng([seed, number]).integers(0, 160, (12, 16, 3), np.uint8)
            if fire:
                pixels[3:9, 6:10] = (255, 170, 40)
                (folder / f"{number}.txt").write_text("0 0.5 0.5 0.25 0.5\n")
            Image.fromarray(pixels).resize((128, 96)).save(folder / f"{number}.jpg")
        return folder

    return make
