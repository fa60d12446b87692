"""Writing a stage's dataset."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from curation.dataset import ANNOTATIONS, load_info
from stokehold_core.atomic import new_folder


@contextmanager
def new_dataset(folder: Path) -> Iterator[Path]:
    """A stage's output, with an empty `images/`. It replaces only a dataset."""
    ours = (folder / ANNOTATIONS).exists() and bool(load_info(folder))
    with new_folder(folder, replace=ours) as draft:
        (draft / "images").mkdir()
        yield draft


def link(existing: Path, new: Path) -> None:
    """Give a stage's file a second name. It costs no space, except on disks that have no hard links."""
    try:
        new.hardlink_to(existing)
    except OSError:
        shutil.copyfile(existing, new)
