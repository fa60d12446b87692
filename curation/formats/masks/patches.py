"""The boxes around the patches of one mask."""

from pathlib import Path

import numpy as np
from PIL import Image

from curation.formats.annotations import Corners
from curation.media.images import UnreadableImage, opened, upright_rgb

# The boxes of each value in a mask: a number, a colour as #rrggbb, or UNCLEAR where blur has hidden it.
Patches = dict[str, list[Corners]]
UNCLEAR = ""

# Patches nearer than this share of the image's side are tongues of one flame, which people box together.
_GAP = 0.03
# Values below this are class numbers, and more values than this are shades.
_SMALL = 64
# Blur moves a channel a little from none, half or full.
_SNAPPED = np.repeat(np.array([0, 128, 128, 255], np.uint8), 64)
_VOC_OUTLINE = 255


def decode(path: Path) -> tuple[tuple[int, int], Patches]:
    """A mask's size and patches. Raises ValueError if it cannot be decoded, or not with certainty."""
    try:
        with opened(path) as image:
            lossy, painted = image.format == "JPEG", _painted(image)
            painted.load()
    except UnreadableImage as error:
        raise ValueError(str(error)) from None
    if not (extent := painted.getbbox()):
        return painted.size, {}
    regions = _regions(np.asarray(painted.crop(extent)), lossy)
    for region in regions.values():
        if region.shape[::-1] == painted.size and region[[0, 0, -1, -1], [0, -1, 0, -1]].sum() > 2:
            raise ValueError("its corners are not black, so black may not be its background")
    gap_px = max(1, round(_GAP * max(painted.size)))
    return painted.size, {value: _boxes(region, *extent[:2], gap_px) for value, region in regions.items()}


def _painted(image: Image.Image) -> Image.Image:
    """As RGB, in which a palette's class numbers are greys."""
    if image.mode == "P" and not any((image.getpalette() or ())[:3]):
        numbers = np.asarray(image)
        outlined = (image.getpalette() or [])[3 * _VOC_OUTLINE :] == [224, 224, 192]
        image = Image.fromarray(numbers * (numbers != _VOC_OUTLINE) if outlined else numbers)
    elif "A" in image.getbands() and not image.convert("RGB").getbbox():  # black paint on a clear sheet
        image = image.getchannel("A") if 0 in image.getchannel("A").getextrema() else image
    return upright_rgb(image)


def _regions(rgb: np.ndarray, lossy: bool) -> dict[str, np.ndarray]:
    values, bright = _packed(rgb), rgb.max() >= _SMALL
    found = np.unique(values[values > 0]).tolist()
    if lossy and not bright:
        raise ValueError("JPEG has blurred its small values: save it as PNG")
    # The values of a blurred edge are lines, which fill no area.
    if lossy or (bright and len(found) > 1 and len(found) > min(_SMALL, 2 * len(_areas(rgb)))):
        level = np.maximum.reduce([*rgb.transpose(2, 0, 1)])
        return {_blurred_value(rgb): level > level.max() / 2}
    return {value_name(value): values == value for value in found}


def _blurred_value(rgb: np.ndarray) -> str:
    # A soft edge has a band of middle grey, which is no area of one value until it is snapped.
    grey = (rgb == rgb[..., :1]).all()
    colours = _areas(rgb if grey else _SNAPPED[rgb])
    values = set(_packed(_SNAPPED[colours]).tolist()) - {0}
    if len(values) > 1:
        raise ValueError("it has several colours and blurred edges: save it as PNG, unscaled")
    return value_name(values.pop()) if values else UNCLEAR


def _areas(rgb: np.ndarray) -> np.ndarray:
    """The colours, other than black, that fill a square of five pixels a side somewhere."""
    import cv2

    values, square = _packed(rgb).astype(np.float32), np.ones((5, 5), np.uint8)
    filled = (cv2.erode(values, square, borderValue=0) == cv2.dilate(values, square)) & (values > 0)
    return rgb[filled][np.unique(values[filled], return_index=True)[1]]


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]


def value_name(value: int) -> str:
    """Of a colour given as 0xRRGGBB. A grey goes by its number."""
    return str(value % 256) if value == value % 256 * 0x010101 else f"#{value:06x}"


def _boxes(region: np.ndarray, left: int, top: int, gap_px: int) -> list[Corners]:
    import cv2
    from scipy.ndimage import find_objects

    joined = cv2.dilate(region.astype(np.uint8), np.ones((gap_px, gap_px), np.uint8))
    extents = find_objects(cv2.connectedComponents(joined)[1] * region)
    return [(left + x.start, top + y.start, left + x.stop, top + y.stop) for y, x in extents]
