"""A workspace's links to the running code.

DVC can watch only paths that dvc.yaml names, and those must be the same on every machine.
"""

from pathlib import Path

from stokehold.workspace.paths import Paths
from stokehold_core.installation import FOLDER, PACKAGES


def link(root: Path) -> bool:
    """Point the links of the workspace at `root` to this installation; say whether any had to change."""
    links = Paths(root.resolve()).code_links
    links.mkdir(parents=True, exist_ok=True)
    # Code inside the workspace is linked relatively, so that a copy of the workspace watches its own.
    target = FOLDER.relative_to(links, walk_up=True) if FOLDER.is_relative_to(root.resolve()) else FOLDER
    wrong = [name for name in PACKAGES if (links / name).resolve() != FOLDER / name]
    for name in wrong:
        (links / name).unlink(missing_ok=True)
        (links / name).symlink_to(target / name, target_is_directory=True)
    return bool(wrong)
