"""Output folders that keep finished work between runs, and never mix the work of two recipes."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from curation.errors import UserError

_MARK, _LOCK = ".stokehold-recipe", ".stokehold-lock"


def adopt(folder: Path) -> None:
    """Mark a new or empty folder as ours, and refuse anybody else's."""
    if not (folder / _MARK).exists():
        if folder.exists() and (not folder.is_dir() or _names(folder)):
            raise UserError(f"{folder} exists and was not made by this command: choose a new or empty folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).touch()


@contextmanager
def claim(folder: Path, recipe: str, work: str = ".") -> Iterator[None]:
    """Hold the folder for this run. Its `work` from another recipe (settings, inputs or code) is removed."""
    adopt(folder)
    try:
        with FileLock(folder / _LOCK, timeout=0):
            (folder / work).mkdir(exist_ok=True)
            if recipe_of(folder) != recipe:
                (folder / _MARK).write_text("")
                prune(folder / work, keep=())
                (folder / _MARK).write_text(recipe)
            yield
    except Timeout:
        raise UserError(f"another run is writing to {folder}") from None


def recipe_of(folder: Path) -> str:
    try:
        return (folder / _MARK).read_text()
    except FileNotFoundError:
        raise UserError(f"{folder} has not been made yet: run dvc repro") from None


def prune(folder: Path, keep: Collection[str]) -> None:
    """Remove all but the named entries."""
    for name in set(_names(folder)) - {_MARK, _LOCK, *keep}:
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _names(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir()]
