"""The photographs and videos that `detect` is given."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags

from curation.media.file_types import file_type
from curation.media.images import UnreadableImage, opened, upright_rgb
from curation.media.listing import Listing
from curation.sources.description import some_of
from stokehold_core.errors import UserError
from training.settings import ModelSettings


class MediaFile(NamedTuple):
    path: Path
    is_video: bool
    named: bool  # given by itself, not found in a folder


class Inputs(NamedTuple):
    media: list[MediaFile]
    passed_over: list[Path]  # the files of its folders that are hidden, or are no image or video

    def notice(self) -> str:
        """What was passed over, or nothing."""
        count = len(self.passed_over)
        files = f"{count:,} file{'s' * (count > 1)} (hidden, or no image or video)"
        return f"Passed over {files}: {some_of(self.passed_over)}" if count else ""


def inputs_of(paths: Iterable[Path]) -> Inputs:
    """Each file once: those given, and the folders' in order of name."""
    found: dict[Path, MediaFile] = {}
    others: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if not path.is_dir():
            found[path] = MediaFile(path, file_type(path) != "image", True)
            continue
        own = _under(path)
        if not own.media:
            raise UserError(f"{path} holds no images or videos. {own.notice()}".removesuffix(". "))
        found |= {each.path: each for each in own.media if each.path not in found}
        others += own.passed_over
    if not found:
        raise UserError("There is no input: give an image, a video or a folder")
    return Inputs(list(found.values()), [path for path in dict.fromkeys(others) if path not in found])


def picture_count(path: Path) -> int:
    """More than 1 for an animated or multi-page image. A JPEG's further pictures are only previews."""
    with suppress(UnreadableImage), opened(path) as image:
        return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    return 1


def read_reduced(path: Path, settings: ModelSettings) -> tuple[np.ndarray, tuple[int, int]]:
    """The upright image and its full width and height. A large JPEG is decoded at a half to an eighth."""
    try:
        with opened(path) as image:
            width, height = image.size
            # Never down to the network's own size, or the decoder's cruder filter would decide what it sees.
            across, down = settings.input_size(width, height)
            image.draft("RGB", (across * 3 // 2, down * 3 // 2))
            reduced = image.size != (width, height)
            if reduced and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
                width, height = height, width
            upright = upright_rgb(image)
            return np.asarray(upright), (width, height) if reduced else upright.size
    except UnreadableImage as error:
        raise UserError(f"Cannot read {path}: {error}") from None


def _under(folder: Path) -> Inputs:
    listing = Listing(folder)
    for name, why in listing.closed.items():
        raise UserError(f"Cannot look into {folder / name}: {why}")
    is_video = dict.fromkeys(listing.images + listing.masks, False) | dict.fromkeys(listing.videos, True)
    inputs = Inputs([], [])
    for name in sorted(listing.files):
        if name in is_video and name.name[0] != "." and not (folder / name).is_fifo():
            inputs.media.append(MediaFile(folder / name, is_video[name], False))
        else:
            inputs.passed_over.append(folder / name)
    return inputs
