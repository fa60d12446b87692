"""A new workspace, from the same files as the checkout's own."""

import os
import shutil
import subprocess
from pathlib import Path

from curation.review.decisions import HEADER
from stokehold.workspace.params import commented
from stokehold.workspace.paths import RELATIVE
from stokehold_core.errors import UserError

# In the checkout these are links to its own files, under names that git and DVC do not act on.
TEMPLATE = Path(__file__).with_name("template")
COPIED: dict[str | Path, str] = {
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
    ".dvcignore": "dvcignore",
    ".gitignore": "gitignore",
    RELATIVE.decisions.with_name(".gitattributes"): "review-gitattributes",
    RELATIVE.pipeline: "pipeline.yaml",
    RELATIVE.pipeline_base: "pipeline.yaml",
}
# What the pipeline will write to, beside the files made here.
CLAIMED = (
    *(".dvc", ".dvcignore", "dvc.lock"),
    *map(str, (RELATIVE.params, RELATIVE.pipeline, RELATIVE.decisions.parent)),
    *map(str, (RELATIVE.data, RELATIVE.models, RELATIVE.predictions, RELATIVE.reports)),
)


def create(root: Path, preset: str) -> bool:
    """Make `root` a workspace, and say whether git will version it. An existing .gitignore is added to."""
    if os.path.lexists(root) and not root.is_dir():
        raise UserError(f"{root} is a file, not a folder")
    if taken := [name for name in CLAIMED if os.path.lexists(root / name)]:
        raise UserError(
            f"{root} already holds {', '.join(taken)}, which a workspace would overwrite: choose a new folder"
        )
    files = {name: (TEMPLATE / source).read_text(encoding="utf-8") for name, source in COPIED.items()}
    for name, text in (
        files
        | {RELATIVE.splits: "id,split\n", RELATIVE.decisions: HEADER, RELATIVE.params: commented(preset)}
    ).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("a", encoding="utf-8") as file:
            file.write(f"\n{text}" if file.tell() else text)
    versioned = _in_git(root)
    if not versioned:
        (root / ".dvc/config.local").write_text("[core]\n    no_scm = true\n", encoding="utf-8")
    return versioned


def _in_git(root: Path) -> bool:
    """DVC cannot use git outside a repository, nor in a folder that the repository ignores."""
    command = ["git", "check-ignore", "--quiet", str(RELATIVE.pipeline)]
    return (
        bool(shutil.which("git")) and subprocess.run(command, cwd=root, capture_output=True).returncode == 1
    )
