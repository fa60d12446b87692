"""Keeping two runs off one folder. The system frees a lock when its process ends, however it ends."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from curation.errors import UserError


@contextmanager
def locked(file: Path, what: Path | str, shared: bool = False) -> Iterator[None]:
    """Hold `file`, which stands for `what`, alone or `shared` with other readers."""
    with file.open("r" if shared else "a") as held:
        try:
            fcntl.flock(held, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is using {what}: end it, or wait for it") from None
        yield
