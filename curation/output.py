"""Writing a folder whole or not at all, and never over somebody's files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from curation.dataset import ANNOTATIONS, load_info
from curation.errors import UserError
from curation.locks import locked

UNFINISHED = ".stokehold-partial"


@contextmanager
def new_folder(folder: Path, replace: bool = False) -> Iterator[Path]:
    """An empty folder to fill, which becomes `folder` on success. Only `replace` lets that hold files."""
    if not replace and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not empty: name another folder, or remove it")
    folder = folder.resolve()
    # Always the same name, so that the next run clears what a killed one left.
    holder = folder.with_name(f".{folder.name[:50]}{UNFINISHED}")
    holder.mkdir(parents=True, exist_ok=True)
    draft, old = holder / "new", holder / "old"
    with locked(holder / "lock", folder):
        try:
            for left in (draft, old):
                shutil.rmtree(left, ignore_errors=True)
            draft.mkdir()
            yield draft
            if replace and folder.exists():
                folder.rename(old)
            draft.rename(folder)
        finally:
            if old.exists() and not folder.exists():  # stopped between the two renames
                old.rename(folder)
            for left in (draft, old, holder):  # the lock goes last
                shutil.rmtree(left, ignore_errors=True)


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
