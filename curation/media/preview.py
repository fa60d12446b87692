"""The contact sheet that `generate` writes beside a dataset, which is no photograph."""

from pathlib import Path

PREVIEW = "preview.jpg"
PREVIEW_MARK = b"Stokehold's contact sheet"  # a JPEG comment, so that a photograph may have the same name
_HEADER_BYTES = 128


def is_preview(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return PREVIEW_MARK in file.read(_HEADER_BYTES)
    except OSError:
        return False
