"""Masks: an image of flat colours for each photograph, black where there is nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from curation.class_names import hinted
from curation.formats.annotations import Annotation, Corners, Document, RawBox
from curation.formats.parsing.label_file import UNREADABLE, LabelFile
from curation.media.images import UnreadableImage, opened
from curation.media.listing import Listing, Name, fold
from curation.media.pairing import Media
from curation.settings import SourceSettings

_WORDS = r"masks?|gt|ground[_ -]?truths?|seg(ment\w+)?|labels?|ann|annotations?"
_FOLDER = re.compile(rf"(?<![a-z])({_WORDS})(?![a-z])")
_AFFIX = re.compile(rf"[_ .-]({_WORDS})$|^({_WORDS})[_ .-]", re.IGNORECASE)
_SAMPLES, _SAMPLE_SIDE = 5, 128
# A mask is nearly all of a few colours, even when its edges are blurred.
_FLAT_COLOURS, _FLAT_SHARE = 8, 0.8
# Patches nearer than this share of the image's side are tongues of one flame, which people box together.
_GAP = 0.03

# The boxes of each value in a mask: a number, or a colour as #rrggbb.
Patches = dict[str, list[Corners]]


class MaskReader:
    """`files` are those of a source's images that are masks."""

    def __init__(self, listing: Listing, settings: SourceSettings) -> None:
        self.root, self.settings = listing.root, settings
        self.files = _find(listing)
        self.label_maps = [name for name in listing.texts if fold(name.name) == "labelmap.txt" and self.files]
        self.names: dict[str, str] = {}
        self.decoded: dict[Name, tuple[tuple[int, int], Patches]] = {}
        # `read` comes to these too, and reports what is wrong.
        for name in self.label_maps:
            with suppress(*UNREADABLE):
                self.names |= _label_map(LabelFile(self.root, name))
        for name in self.files:
            with suppress(ValueError):
                self.decoded[name] = _decode(self.root / name)
        self.values: dict[frozenset[str], set[str]] = defaultdict(set)
        for name, (_, patches) in self.decoded.items():
            self.values[_subject(name)] |= patches.keys()

    def read(self, file: LabelFile) -> Document | None:
        if file.name in self.label_maps:
            _label_map(file)
            return Document()
        if file.name not in self.files:
            return None
        size, patches = self.decoded.get(file.name) or _decode(self.root / file.name)
        names = {value: self._class(value, file.name) for value in self.values[_subject(file.name)] or {"1"}}
        boxes = [RawBox(names[value], box, str(file.name)) for value in patches for box in patches[value]]
        return Document([Annotation("", boxes, size)], _AFFIX.sub("", file.name.stem), list(names.values()))

    def _class(self, value: str, mask: Name) -> str:
        """Masks of one value show what the user or their folder says, or else fire."""
        if value in self.names or len(self.values[subject := _subject(mask)]) > 1:
            return self.names.get(value, value)
        return self.settings.classes[-1] if self.settings.classes else min(subject, default="fire")


def _find(listing: Listing) -> set[Name]:
    """Sets of flat images that are called masks, or that each have the name of a photograph."""
    sets: dict[tuple[Name, bool], list[Name]] = defaultdict(list)
    for name in listing.images:
        sets[name.parent, bool(_AFFIX.search(name.stem))].append(name)
    media = Media(listing.images, ())
    found: set[Name] = set()
    for (folder, affixed), names in sets.items():
        sample = names[:: -(-len(names) // _SAMPLES)]
        twins = [set(media.namesakes(_AFFIX.sub("", name.stem))) - {name} for name in sample]
        if "mask" in fold(str(names[0])) or (any(twins) and (affixed or _FOLDER.search(fold(str(folder))))):
            are_masks = _flat(listing.root, sample, _FLAT_SHARE)
        else:  # a flame at night is nearly flat too
            are_masks = all(twins) and _flat(listing.root, sample, 1) and not _flat(listing.root, twins[0], 1)
        found.update(names if are_masks else ())
    return found if len(found) < len(listing.images) else set()


def _flat(root: Path, names: Iterable[Name], share: float) -> bool:
    """Whether a few colours fill that share of each that can be decoded, and one can."""
    flat = False
    for name in sorted(names):
        with suppress(UnreadableImage), opened(root / name) as image:
            small = image.resize((_SAMPLE_SIDE,) * 2, Image.Resampling.NEAREST).convert("RGB")
            counts = sorted(count for count, _ in small.getcolors(_SAMPLE_SIDE**2) or ())
            if not (flat := sum(counts[-_FLAT_COLOURS:]) >= share * _SAMPLE_SIDE**2):
                break
    return flat


def _subject(mask: Name) -> frozenset[str]:
    """The classes that the innermost folder to name any names."""
    return next(filter(None, map(hinted, reversed(mask.parent.parts))), frozenset())


def _label_map(file: LabelFile) -> Mapping[str, str]:
    """CVAT's `name:red,green,blue::` on each line. Indexed masks number them in this order."""
    rows = [line.split(":") for line in file.text.splitlines() if line.strip() and line[0] != "#"]
    by_colour = {"#" + bytes(map(int, row[1].split(","))).hex(): row[0] for row in rows}
    return by_colour | {str(number): row[0] for number, row in enumerate(rows)}


def _decode(path: Path) -> tuple[tuple[int, int], Patches]:
    try:
        with opened(path) as image:
            if coloured := len(image.getbands()) > 1:
                rgba = np.asarray(image.convert("RGBA")).astype(np.int32)
                values = (rgba[..., 0] << 16 | rgba[..., 1] << 8 | rgba[..., 2]) * (rgba[..., 3] > 127)
            else:
                values = np.asarray(image).astype(np.int32)
            lossy = image.format == "JPEG"
    except UnreadableImage as error:
        raise ValueError(str(error)) from None
    found = np.unique(values[values > 0]).tolist()
    size = values.shape[::-1]
    if lossy or len(found) > _FLAT_COLOURS:  # blurred edges
        return size, _patches({"255": (rgba[..., :3].max(2) if coloured else values) > 127})
    return size, _patches({_value_name(value, coloured): values == value for value in found})


def _value_name(value: int, coloured: bool) -> str:
    grey = value == value % 256 * 0x010101
    return str(value % 256) if coloured and grey else f"#{value:06x}" if coloured else str(value)


def _patches(masks: Mapping[str, np.ndarray]) -> Patches:
    import cv2
    from scipy.ndimage import find_objects

    patches = {}
    for value, mask in masks.items():
        if mask[[0, 0, -1, -1], [0, -1, 0, -1]].all():
            raise ValueError("it is not black in any corner, so black may not be its background")
        gap = np.ones((max(1, round(_GAP * max(mask.shape))),) * 2, np.uint8)
        _, numbers = cv2.connectedComponents(cv2.dilate(mask.astype(np.uint8), gap))
        if extents := find_objects(numbers * mask):
            patches[value] = [(x.start, y.start, x.stop, y.stop) for y, x in extents]
    return patches
