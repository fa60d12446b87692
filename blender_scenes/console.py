"""Blender writes to the process's own streams, past `sys.stdout` and `sys.stderr`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STDOUT, STDERR = 1, 2


@contextmanager
def diverted(stream: int, to: int) -> Iterator[None]:
    """Send what is written to one file descriptor to another."""
    sys.stdout.flush()
    original = os.dup(stream)
    os.dup2(to, stream)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(original, stream)
        os.close(original)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Blender. Errors still raise."""
    with Path(os.devnull).open("w") as void, diverted(STDOUT, void.fileno()), diverted(STDERR, void.fileno()):
        yield
