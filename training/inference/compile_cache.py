"""What is slow to make and safe to lose, kept in the user's cache folder under a digest of its inputs."""

import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

FOLDER_VARIABLE = "STOKEHOLD_CACHE"
LIMIT_BYTES = 2**30
_SUFFIX = ".stokehold-cache"  # no other file is ever removed, whatever folder is named


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """A damaged entry is made again, and a folder that cannot be written only costs time."""
    path = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("stokehold"), key + _SUFFIX)
    with suppress(OSError):
        with path.open("rb", buffering=0) as file:
            checksum, content = file.read(4), file.read()
        if checksum == _checksum(content):
            with suppress(OSError):
                path.touch()
            return content
    content = make()
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Under a name of its own, because another run may be writing the same entry.
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, key).write_bytes(_checksum(content) + content)
            Path(folder, key).replace(path)
        _drop_oldest(path.parent)
    return content


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _drop_oldest(folder: Path) -> None:
    total = 0
    for path in sorted(folder.glob(f"*{_SUFFIX}"), key=lambda path: -path.stat().st_mtime):
        total += path.stat().st_size
        if total > LIMIT_BYTES:
            path.unlink(missing_ok=True)
