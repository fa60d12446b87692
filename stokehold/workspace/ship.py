"""The user's own 3D ship in a workspace."""

import os
from pathlib import Path

from blender_scenes.scene import SCENE_SUFFIXES
from stokehold.workspace.paths import RELATIVE, Paths
from stokehold_core.errors import UserError


def find(root: Path) -> Path | None:
    """The workspace's scene, if it has one."""
    # A temporary or queued experiment runs in a copy of what git and DVC track. DVC_ROOT is the original.
    original = Path(os.environ.get("DVC_ROOT", root)) if "DVC_EXP_BASELINE_REV" in os.environ else root
    for name in (RELATIVE.scene / scene.name for scene in _scenes(original)):
        if not (root / name).exists() and not (root / f"{name}.dvc").exists():
            raise UserError(
                f"this experiment cannot see {name}: run `dvc add {name}` and `git add {name}.dvc`"
            )
    scenes = _scenes(root)
    if len(scenes) > 1:
        raise UserError(f"{RELATIVE.scene} holds {len(scenes)} scenes: keep one")
    return scenes[0] if scenes else None


def _scenes(root: Path) -> list[Path]:
    return sorted(path for path in Paths(root).scene.glob("*") if path.suffix.lower() in SCENE_SUFFIXES)
