"""The photographs and videos that `detect` is given."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags

from curation.errors import UserError
from curation.images import IMAGE_SUFFIXES, UnreadableImage, opened, upright_rgb
from curation.listing import VIDEO_SUFFIXES
from training.inputs import input_size
from training.settings import ModelSettings

SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


class Medium(NamedTuple):
    path: Path
    is_video: bool
    named: bool  # given by itself, not found in a folder


def media(inputs: Iterable[Path]) -> list[Medium]:
    """Each file once: those given, and the folders' in order of name, without the hidden ones."""
    found: dict[Path, Medium] = {}
    for path in inputs:
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if not path.is_dir():
            found[path] = Medium(path, _is_video(path), True)
            continue
        files = sorted(_under(path))
        if not files:
            raise UserError(f"{path} holds no images or videos")
        for file in files:
            found.setdefault(file, Medium(file, _is_video(file), False))
    if not found:
        raise UserError("There is no input: give an image, a video or a folder")
    return list(found.values())


def read_reduced(path: Path, settings: ModelSettings) -> tuple[np.ndarray, tuple[int, int]]:
    """The upright image and its full width and height. A large JPEG is decoded at a half to an eighth."""
    try:
        with opened(path) as image:
            width, height = image.size
            # Never down to the network's own size, or the decoder's cruder filter would decide what it sees.
            across, down = input_size(width, height, settings)
            image.draft("RGB", (across * 3 // 2, down * 3 // 2))
            reduced = image.size != (width, height)
            if reduced and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
                width, height = height, width
            upright = upright_rgb(image)
            return np.asarray(upright), (width, height) if reduced else upright.size
    except UnreadableImage as error:
        raise UserError(f"Cannot read {path}: {error}") from None


def _under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot look into {error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and not path.is_fifo():
                yield path


def _is_video(path: Path) -> bool:
    """By its suffix or, when that says nothing, by not being an image."""
    if (suffix := path.suffix.lower()) in SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        with opened(path):
            return False
    except UnreadableImage:
        return True
