import re
from pathlib import Path

import pytest

import generators
from stokehold_core.fingerprint import fingerprint

FOLDERS = ["jobs", "volumes", "fire", "scenery", "smoke", "camera", "render", "stages", "runs"]


def test_each_folder_imports_only_from_those_before_it():
    package = Path(generators.__file__).parent
    assert {path.parent.name for path in package.glob("*/__init__.py")} == set(FOLDERS)
    for number, folder in enumerate(FOLDERS):
        for path in (package / folder).glob("*.py"):
            imported = re.findall(r"(?:from|import) generators\.(\w+)", path.read_text())
            assert not set(imported) & set(FOLDERS[number + 1 :]), path


@pytest.mark.parametrize("job", ["fire.simulations.write_simulation", "stages.rendering.write_plate"])
def test_a_change_to_an_images_ranges_simulates_and_traces_nothing_again(job):
    reached = fingerprint(f"generators.{job}").split()[1::2]
    drawn = ("camera", "smoke", "render", "fire.fires", "fire.flame", "scenery.lighting")
    assert "blender_scenes.fire_kinds" in reached
    assert not [module for module in reached if module.removeprefix("generators.").startswith(drawn)]
