"""The small grey picture by which an image is compared with others."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from curation.media.images import UnreadableImage, opened, upright_rgb
from stokehold_core.errors import UserError

FILE = "thumbnails.npy"
SIDE = 40
# Bars are looked for at this size, where an edge is still placed to within a third of a thumbnail's pixel.
SEARCH_SIDE = 128
# Grey levels by which a bar may differ from black or white, after compression and added noise.
BAR_TOLERANCE = 14
BAR_PURITY = 0.9


def thumbnail(image: Image.Image) -> np.ndarray:
    """(SIDE, SIDE) uint8 grey, without black or white bars, which make unrelated images alike."""
    grey = image.convert("L").resize((SEARCH_SIDE, SEARCH_SIDE), Image.Resampling.BOX)
    pixels = cv2.medianBlur(np.asarray(grey), 3)  # bars are often speckled by augmentation
    plain = np.stack([pixels <= BAR_TOLERANCE, pixels >= 255 - BAR_TOLERANCE])
    (top, bottom), (left, right) = (_picture(plain.mean(axis).max(0) < BAR_PURITY) for axis in (2, 1))
    return np.asarray(grey.crop((left, top, right, bottom)).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def read_thumbnail(path: Path) -> np.ndarray:
    try:
        with opened(path) as image:
            image.draft("L", (SEARCH_SIDE, SEARCH_SIDE))
            return thumbnail(upright_rgb(image))
    except UnreadableImage as error:
        raise UserError(f"Cannot read {path}: {error}") from None


def save_thumbnails(folder: Path, thumbnails: Sequence[np.ndarray]) -> None:
    """Keep those of a dataset's real images, in its order, so that curation decodes nothing."""
    np.save(folder / FILE, np.array(thumbnails, np.uint8).reshape(-1, SIDE, SIDE))


def load_thumbnails(folder: Path) -> np.ndarray:
    return np.load(folder / FILE)


def _picture(busy: np.ndarray) -> tuple[int, int]:
    """The span of lines between the bars, less the line that each bar's edge runs through."""
    lines = np.flatnonzero(busy)
    if len(lines) < SEARCH_SIDE // 4:
        return 0, SEARCH_SIDE
    start, end = int(lines[0]), int(lines[-1]) + 1
    return start + (start > 0), end - (end < SEARCH_SIDE)
