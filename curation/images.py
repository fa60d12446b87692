"""Decoding images as they come, into upright 8-bit RGB."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from curation.errors import UserError

MAX_PIXELS = 120_000_000
IMAGE_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".bmp",
        ".gif",
        ".tif",
        ".tiff",
        ".webp",
        ".avif",
        ".heic",  # not decoded, but listed so that it is reported
        ".ppm",
        ".pgm",
    }
)
# The content picks among these, whatever the extension. Some of the others, such as EPS, would run a program.
_DECODERS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
_TOO_LARGE = f"more than the limit of {MAX_PIXELS // 1_000_000} million pixels"

# MAX_PIXELS takes the place of Pillow's warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(UserError):
    """The message is the reason alone, without the file's name."""


def read_image(path: Path) -> np.ndarray:
    """The image as (height, width, 3) uint8 RGB, turned upright by its EXIF orientation."""
    try:
        with opened(path) as image:
            return np.array(upright_rgb(image))
    except UnreadableImage as error:
        raise UserError(f"Cannot read {path}: {error}") from None


@contextmanager
def opened(file: Path | BinaryIO) -> Iterator[Image.Image]:
    """Open an image without decoding it. A failure to decode it inside the block is an `UnreadableImage`."""
    try:
        with Image.open(file, formats=_DECODERS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImage(_TOO_LARGE)
            yield image
    except Image.DecompressionBombError:
        raise UnreadableImage(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImage("not an image") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise UnreadableImage(getattr(error, "strerror", None) or f"damaged image ({error})") from None


def upright_rgb(image: Image.Image) -> Image.Image:
    """Any mode as 8-bit RGB. What is transparent becomes black, since white would pass for glare."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these at 255 instead of scaling them.
        white = 1.0 if image.mode == "F" else 65535.0
        image = Image.fromarray(np.rint(np.clip(np.asarray(image) / white, 0, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
