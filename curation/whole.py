"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the real name only once the writing has ended well.

    It keeps the suffix, from which some writers take their format.
    """
    partial = path.with_stem(f"{path.stem}.partial")
    yield partial
    partial.replace(path)
