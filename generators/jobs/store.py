"""Output folders that keep finished work between runs, and never mix the work of two recipes or two runs."""

import secrets
import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from stokehold_core.errors import UserError
from stokehold_core.locks import locked

_MARK, _LOCK, _DRAFTS = ".stokehold-recipe", ".stokehold-lock", ".stokehold-drafts-"


@contextmanager
def hold(folder: Path, command: str) -> Iterator[Path]:
    """Keep a folder that the user named for all the stages of one command, and refuse any other's folder.

    Gives the file that marks the folder as the command's, in which it may keep a note.
    """
    sign = folder / f".stokehold-{command}"
    _adopt(folder, sign)
    with locked(sign, folder):
        (folder / _MARK).touch()
        yield sign


@contextmanager
def claim(folder: Path, recipe: str, clear: Callable[[], None] | None = None) -> Iterator[Path]:
    """Hold the folder for this stage. Work from another recipe (settings, inputs or code) is removed.

    `clear` removes it from a folder that may hold the user's files too. Any other folder is emptied.

    Gives a folder for `whole`'s drafts. That ends with the claim, or when the next one begins, so a job that
    outlives its run on another machine can add nothing.
    """
    _adopt(folder, folder / _MARK)
    with locked(folder / _LOCK, folder):
        _drop_drafts(folder)
        if (earlier := recipe_of(folder)) != recipe:
            if earlier:
                print(f"{folder}: the settings, inputs or code changed, so it starts afresh", file=sys.stderr)
            (folder / _MARK).write_text("")
            if clear:
                clear()
            else:
                prune(folder, keep=())
            (folder / _MARK).write_text(recipe)
        (drafts := folder / f"{_DRAFTS}{secrets.token_hex(8)}").mkdir()
        try:
            yield drafts
        finally:
            _drop_drafts(folder)


@contextmanager
def reading(folder: Path) -> Iterator[str]:
    """Keep writers out of a folder that was claimed before, and give its recipe."""
    recipe_of(folder)
    if not (folder / _LOCK).exists():
        (folder / _LOCK).touch()
    with locked(folder / _LOCK, folder, shared=True):
        yield recipe_of(folder)


def recipe_of(folder: Path) -> str:
    try:
        return (folder / _MARK).read_text()
    except FileNotFoundError:
        raise UserError(f"{folder} has not been made yet: run dvc repro") from None


def remove(paths: Collection[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def prune(folder: Path, keep: Collection[str]) -> None:
    """Remove all but the named entries."""
    for path in list(folder.iterdir()):
        if path.name in keep or path.name.startswith((_MARK, _LOCK, _DRAFTS)):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _adopt(folder: Path, sign: Path) -> None:
    """Put our sign in a new or empty folder, and refuse any that lacks it."""
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not sign.exists())):
        raise UserError(f"{folder} exists and was not made by this command: choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    sign.touch()


def _drop_drafts(folder: Path) -> None:
    for drafts in list(folder.glob(f"{_DRAFTS}*")):
        # Renamed first, so that nothing more can be put in. NFS keeps a file that is still open elsewhere.
        shutil.rmtree(drafts.rename(drafts.with_suffix(".ended")), ignore_errors=True)
