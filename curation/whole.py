"""Writing a file whole or not at all."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def whole(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A path to write to, which takes the real name only once all of it is on the disk.

    It keeps the suffix, from which some writers take their format. In a `drafts` folder on the same disk its
    name is unique, so several processes may write one file at once.
    """
    # Beside the file, a name that none of the user's has, and the same each time, so that none pile up.
    stem = secrets.token_hex(8) if drafts else f".stokehold-partial-{zlib.crc32(os.fsencode(path.name)):08x}"
    partial = (drafts or path.parent) / f"{stem}{path.suffix}"
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
