"""Writing a file or a folder whole or not at all."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stokehold_core.errors import UserError
from stokehold_core.locks import locked

UNFINISHED = ".stokehold-partial"


@contextmanager
def atomic_write(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A path to write to, which takes the real name only once all of it is on the disk.

    It keeps the suffix, from which some writers take their format. In a `drafts` folder on the same disk its
    name is unique, so several processes may write one file at once.
    """
    # Beside the file, a name that none of the user's has, and the same each time, so that none pile up.
    stem = secrets.token_hex(8) if drafts else f"{UNFINISHED}-{zlib.crc32(os.fsencode(path.name)):08x}"
    partial = (drafts or path.parent) / f"{stem}{path.suffix}"
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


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
