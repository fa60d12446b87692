"""Decoding images as they come, into upright 8-bit RGB."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from stokehold_core.errors import UserError

MAX_PIXELS = 120_000_000
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
    | {".heic", ".heif", ".ppm", ".pgm"}
)
# The content picks among these, whatever the extension. Some of the others, such as EPS, would run a program.
_DECODERS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM", "HEIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What cameras put into 16-bit files without scaling it up.
_SENSOR_BITS = (8, 10, 12, 14, 16)
_TOO_LARGE = f"more than the limit of {MAX_PIXELS // 1_000_000} million pixels"

# MAX_PIXELS takes the place of Pillow's warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def _heif_file(file: IO[bytes], name: str | bytes) -> ImageFile.ImageFile:
    from pillow_heif import HeifImageFile  # only for those who have such files: it loads three codecs

    return HeifImageFile(file, name)


Image.register_open("HEIF", _heif_file, lambda head: head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS)


class UnreadableImage(UserError):
    """The message is the reason alone, without the file's name."""


def starts_like_image(head: bytes) -> bool:
    """Whether a file begins as a JPEG or a PNG does, which is far quicker to tell than opening it."""
    return head.startswith((b"\xff\xd8\xff", b"\x89PNG"))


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
            yield _deep_colour(image) if _has_deep_colour(image) else image
    except Image.DecompressionBombError:
        raise UnreadableImage(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImage("not an image") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadableImage(getattr(error, "strerror", None) or f"damaged image ({error})") from None


def upright_rgb(image: Image.Image) -> Image.Image:
    """Any mode as 8-bit RGB. What is transparent becomes black, since white would pass for glare."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I") or image.mode == "F":
        image = Image.fromarray(_eight_bits(np.asarray(image)))  # Pillow's own conversion clips at 255
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether it has 16-bit colour, of which Pillow would keep only the high byte."""
    return bool(image.tile and re.search("RGBA?;16|'RGB', 65535", str(image.tile[0].args)))


def _deep_colour(image: ImageFile.ImageFile) -> Image.Image:
    import cv2

    assert image.fp
    image.fp.seek(0)
    pixels = cv2.imdecode(np.frombuffer(image.fp.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its 16-bit pixels cannot be decoded")
    scaled = Image.fromarray(_eight_bits(pixels[..., 2::-1]))
    if pixels.shape[2] == 4:
        scaled.putalpha(Image.fromarray(_eight_bits(pixels[..., 3])))
    scaled.info = image.info
    return scaled


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Whole numbers are scaled from the fewest bits that hold them, or a 12-bit image would be black."""
    brightest = np.nanmax(pixels)
    bits = next((bits for bits in _SENSOR_BITS if brightest < 2**bits), 16)
    white = 1 if pixels.dtype.kind == "f" and brightest < 2 else 2**bits - 1
    scaled = np.empty(pixels.shape, np.uint8)
    for out, row in zip(scaled, pixels, strict=True):  # as floats, a large image would take gigabytes
        out[:] = np.rint((row * np.float32(255 / white)).clip(0, 255))
    return scaled
