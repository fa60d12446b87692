"""Telling whether a file's content has changed."""

import hashlib
from pathlib import Path


def checksum(path: Path) -> str:
    """Its SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
