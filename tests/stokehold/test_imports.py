import ast
import sys

import pytest

from stokehold_core.installation import PACKAGES

MAY_IMPORT = {
    "stokehold_core": set(),
    "curation": {"stokehold_core"},
    "blender_scenes": {"stokehold_core"},
    "generators": {"stokehold_core", "curation", "blender_scenes"},
    "training": {"stokehold_core", "curation"},
    "surveillance": {"stokehold_core", "curation", "training"},
    "stokehold": set(PACKAGES),
}


def imports(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name.partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield path.name, node.module.partition(".")[0]


def loaded_by(shell, folder, code):
    return set(shell(folder, sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)").stdout.split())


def test_every_package_is_watched_and_shipped(checkout):
    assert {path.parent.name for path in checkout.glob("*/__init__.py")} == set(PACKAGES) == set(MAY_IMPORT)
    for package in PACKAGES:
        assert f".stokehold/code/{package}:" in (checkout / "dvc.yaml").read_text()


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_go_one_way(checkout, package):
    forbidden = set(PACKAGES) - MAY_IMPORT[package] - {package}
    forbidden |= set() if package == "blender_scenes" else {"bpy", "bmesh", "mathutils"}
    assert not [found for found in imports(checkout / package) if found[1] in forbidden]


def test_the_command_line_loads_nothing_heavy(shell, tmp_path):
    loaded = loaded_by(shell, tmp_path, "import stokehold.cli; stokehold.cli.build()")
    assert "stokehold.cli.commands.pipeline" in loaded
    assert not loaded & {"numpy", "torch", "cv2", "PIL", "dvc", "bpy", "fiftyone", "numba", "matplotlib"}


@pytest.mark.parametrize("entry", ["stokehold", "curation.augmentation.transforms"])
def test_albumentations_never_asks_for_updates(shell, tmp_path, entry):
    code = f"import os; os.environ.pop('NO_ALBUMENTATIONS_UPDATE'); import {entry}"
    shell(tmp_path, sys.executable, "-c", f"{code}; assert os.environ['NO_ALBUMENTATIONS_UPDATE'] == '1'")
