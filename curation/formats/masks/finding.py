"""Which of a source's images are masks, and of which photographs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median

from PIL import Image

from curation.media.images import UnreadableImage, opened
from curation.media.listing import Name, fold
from curation.media.pairing import bare

_MASK = r"masks?|gt|ground[_ -]?truths?|seg(ment(s|ed|ation\w*))?|labels?|ann|annot(ation)?s?"
_PHOTOGRAPH = r"(jpeg)?(image|img|photo|frame)s?|rgb"
_MASK_WORD, _PHOTOGRAPH_WORD = (re.compile(rf"(?<![a-z])({x})(?![a-z])") for x in (_MASK, _PHOTOGRAPH))
_MASK_AFFIX, _PHOTOGRAPH_AFFIX = (
    re.compile(rf"([_ .-]|(?<=\d))({x})$|^({x})([_ .-]|(?=\d)|$)", re.IGNORECASE)
    for x in (_MASK, _PHOTOGRAPH)
)
_SAMPLES, _SAMPLE_SIDE = 5, 128
# A few colours fill most of a mask even when its edges are soft, and all of one that is sharp.
_FLAT_COLOURS, _MOSTLY = 8, 0.5


def masks_among(images: Sequence[Name], root: Path) -> dict[Name, str]:
    """Each mask, with the stem that its photograph has or should have."""
    sets: dict[tuple[Name, str, bool], list[Name]] = defaultdict(list)
    by_core: dict[str, list[Name]] = defaultdict(list)
    for name in images:
        sets[name.parent, name.suffix.lower(), _stem(name) != name.stem].append(name)
        if _stem(name) == name.stem:
            by_core[_core(name)].append(name)
    # Beside 7_mask, 7 is its photograph, whatever their folder is called.
    marked = {(name.parent, _stem(name)) for name in images if _stem(name) != name.stem}
    candidates = (names for names in sets.values() if (names[0].parent, names[0].stem) not in marked)
    masks = {name for names in candidates if _are_masks(names, by_core, root) for name in names}
    photographs = [name for name in images if name not in masks]
    exact, stems = {bare(x.stem) for x in photographs}, {_core(x): x.stem for x in photographs}
    return {
        mask: _stem(mask) if bare(_stem(mask)) in exact else stems.get(_core(mask), mask.stem)
        for mask in sorted(masks if photographs else ())
    }


def _are_masks(names: list[Name], by_core: dict[str, list[Name]], root: Path) -> bool:
    """A flame at night is nearly flat too, so the less that names tell, the flatter they must be."""
    sample = names[:: -(-len(names) // _SAMPLES)]
    twins = [next((x for x in by_core.get(_core(name), ()) if x != name), None) for name in sample]
    if word := _mask_word(names[0]):
        least = _MOSTLY if any(twins) or word.startswith("mask") else 1
        return median([_flatness(each) for each in _colours(root, sample)] or [0]) >= least
    if not all(twins) or any(_flatness(each) < 1 for each in _colours(root, sample)):
        return False
    # A covered camera's frames are flat as well, but even the largest of them shows nothing.
    largest = max(names, key=lambda name: (root / name).is_file() and (root / name).stat().st_size)
    drawn = any(len(each) > 1 and _flatness(each) == 1 for each in _colours(root, [largest]))
    namesakes = islice(by_core[_core(sample[0])], _SAMPLES)
    return drawn and any(_flatness(each) < 1 for each in _colours(root, namesakes))


def _mask_word(name: Name) -> str:
    """What calls it a mask, unless something nearer calls it a photograph, as in Segmentation/Images."""
    for part in map(fold, (name.stem, *reversed(name.parent.parts))):
        if word := _MASK_WORD.search(part):
            return word[0]
        if part != fold(name.stem) and _PHOTOGRAPH_WORD.search(part):
            break
    return ""


def _stem(mask: Name) -> str:
    return _MASK_AFFIX.sub("", mask.stem)


def _core(name: Name) -> str:
    """What 7_rgb and 7_gt have in common, or image_7 and mask_7."""
    return bare(_PHOTOGRAPH_AFFIX.sub("", _stem(name)))


def _colours(root: Path, names: Iterable[Name]) -> Iterator[list[int]]:
    """For each image that can be decoded, how many of a grid of its pixels have each colour."""
    for path in filter(Path.is_file, (root / name for name in names)):
        with suppress(UnreadableImage), opened(path) as image:
            small = image.resize((_SAMPLE_SIDE,) * 2, Image.Resampling.NEAREST).convert("RGBA")
            yield [count for count, _ in small.getcolors(_SAMPLE_SIDE**2) or ()]


def _flatness(counts: list[int]) -> float:
    return sum(sorted(counts)[-_FLAT_COLOURS:]) / sum(counts)
