"""Checking one image, and storing it in a form that every tool decodes alike."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from curation.duplicates.thumbnail import SEARCH_SIDE, thumbnail
from curation.media.images import UnreadableImage, opened, upright_rgb

MAX_FILE_BYTES = 1 << 30
_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}


@dataclass(frozen=True, slots=True)
class DecodedImage:
    """`width` and `height` are upright; `orientation` is the EXIF code of the file that it came from."""

    id: str
    path: Path
    width: int
    height: int
    orientation: int
    thumbnail: np.ndarray


def from_file(path: Path, store: Path | None) -> DecodedImage:
    """Decode an image and, given a `store`, put it there. Raises `UnreadableImage`."""
    if not path.is_file():
        raise UnreadableImage("a broken link, or not a plain file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableImage(f"larger than the limit of {MAX_FILE_BYTES >> 30} GB")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UnreadableImage(error.strerror) from None
    return from_bytes(content, path, store)


def from_bytes(content: bytes, origin: Path, store: Path | None) -> DecodedImage:
    """An upright RGB or grey JPEG or PNG is stored byte for byte; anything else is encoded anew."""
    uid = hashlib.sha256(content).hexdigest()[:20]
    with opened(io.BytesIO(content)) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        suffix = _SUFFIXES.get(image.format or "")
        if suffix and image.mode in ("RGB", "L") and orientation == 1 and not image.has_transparency_data:
            size = image.size
            # A JPEG decodes several times faster small and grey, and is still read to its end.
            image.draft("L", (SEARCH_SIDE, SEARCH_SIDE))
        else:
            suffix = suffix or (".jpg" if image.format == "HEIF" else ".png")
            image = upright_rgb(image)
            size, content = image.size, encode(image, suffix) if store else b""
        small = thumbnail(image)
    path = store / f"{uid}{suffix}" if store else origin
    if store:
        path.write_bytes(content)
    return DecodedImage(uid, path, *size, orientation, small)


def encode(image: Image.Image, suffix: str = ".jpg") -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG" if suffix == ".jpg" else "PNG", quality=95, compress_level=3, icc_profile=None)
    return buffer.getvalue()
