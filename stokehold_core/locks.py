"""Keeping two runs off one folder. The system frees a lock when its process ends, however it ends."""

import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stokehold_core.errors import UserError


@contextmanager
def locked(file: Path, what: Path | str, shared: bool = False, wait: bool = False) -> Iterator[int]:
    """Hold `file`, which stands for `what`, alone or `shared` with other readers.

    Gives its descriptor. A child process that inherits it holds the lock too.
    """
    with file.open("r" if shared else "a") as held:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(held, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise UserError(f"another run is using {what}: end it, or wait for it") from None
            print(f"Waiting for another run that is using {what}", file=sys.stderr)
            fcntl.flock(held, mode)
        yield held.fileno()
