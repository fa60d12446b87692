"""Which image or clip a label belongs to."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from itertools import takewhile

from curation.media.file_types import MEDIA_SUFFIXES
from curation.media.listing import Name, fold

# Folders that say what kind of file they hold, and so differ between an image and its label.
_KINDS = re.compile(
    r"(jpeg|png|yolo|voc)?[_ -]?"
    r"(images?|imgs?|data|labels?|annotations?|anns?|xmls?|jsons?|videos?|masks?|gt|segmentationclass)"
)
_SPLITS = re.compile(r"(?<![a-z])(train|val|test)(?:id|idation|ing)?(?![a-z])")
# Comparing each label with more namesakes than this would take quadratic time.
_MAX_CANDIDATES = 100


def bare(name: str) -> str:
    """A file's name as it is compared, less any suffixes of images or clips."""
    stem, dot, suffix = fold(name).rpartition(".")
    return bare(stem) if stem and dot + suffix in MEDIA_SUFFIXES else fold(name)


def stem_of(written: str) -> str:
    """The `bare` name at the end of a path from any system."""
    return bare(_path(written).name)


class Media:
    """A source's images and clips, to be found by the names that labels give them."""

    def __init__(self, images: Iterable[Name], videos: Iterable[Name]) -> None:
        self.images, self.videos = list(images), list(videos)
        self._all = {*self.images, *self.videos}
        self._by_stem: dict[str, list[Name]] = defaultdict(list)
        # Under each ending of its folder's path, and under each folder above it.
        self._by_folder: dict[tuple[Hashable, str], list[Name]] = defaultdict(list)
        for name in self.images + self.videos:
            self._by_stem[bare(name.name)].append(name)
        for stem, names in self._by_stem.items():
            for name in names if len(names) > _MAX_CANDIDATES else ():
                for folder in (*_endings(name), *name.parents):
                    self._by_folder[folder, stem].append(name)

    def namesakes(self, written: str) -> list[Name]:
        """All that have the name, in any folder and with any suffix."""
        return self._by_stem.get(stem_of(written), [])

    def find(self, written: str, label: Name) -> Name | None:
        """The one that a label file names, if exactly one fits best. Its folders and suffix may be stale."""
        wanted = _path(written)
        for folder in (label.parent, label.parent / "images", Name()):
            if folder / wanted in self._all:
                return folder / wanted
        splits = _splits(label)
        ranked = defaultdict(list)
        for name in self._candidates(written, label):
            own = _splits(name.parent)
            if not _other_splits(label, name.parent):
                same = fold(name.name) == fold(wanted.name)
                ending = _shared(reversed(name.parent.parts), reversed(wanted.parent.parts))
                ranked[same, ending, bool(splits & own), _shared(name.parts, label.parts)].append(name)
        best = ranked[max(ranked)] if ranked else []
        return best[0] if len(best) == 1 else None

    def _candidates(self, written: str, label: Name) -> list[Name]:
        """Its namesakes. Of very many, those in the folder that was written, or else around the label."""
        keys = [(folder, stem_of(written)) for folder in (*_endings(_path(written)), *label.parents)]
        choices = (self.namesakes(written), *(self._by_folder.get(key, []) for key in keys))
        return next((each for each in choices if 0 < len(each) <= _MAX_CANDIDATES), [])


def pair(labels: Mapping[Name, str], images: Iterable[Name]) -> dict[Name, Name]:
    """The image of each label file that has exactly one of its stem, beside it or in a parallel folder."""
    keys: tuple[Callable[[Name, str], Hashable], ...] = (
        lambda folder, stem: (_folder_key(folder), stem),
        lambda folder, stem: (_folder_key(folder), bare(stem)),
        lambda folder, stem: (_splits(folder), bare(stem)),
        lambda folder, stem: (_splits(folder), folder.parent, bare(stem)),
        lambda folder, stem: (_splits(folder), folder.name, bare(stem)),
        lambda folder, stem: bare(stem),
    )
    pairs: dict[Name, Name] = {}
    sides = [dict(labels), {name: name.stem for name in images}]
    for key in keys:
        if not sides[0]:
            break
        found: dict[Hashable, tuple[list[Name], list[Name]]] = defaultdict(lambda: ([], []))
        for side, stems in enumerate(sides):
            for name, stem in stems.items():
                found[key(name.parent, stem)][side].append(name)
        # A label whose neighbours have found their folder of images does not go looking in another.
        settled = {label.parent: image.parent for label, image in pairs.items()}
        # Only a label in the image's own folder, or its parallel, is surely its, when there are several.
        single = (x for x in found.values() if len(x[1]) == 1 and (len(x[0]) == 1 or key is keys[0]))
        for label, image in ((label, other[0]) for own, other in single for label in own):
            astray = settled.get(label.parent, image.parent) != image.parent
            if not astray and not _other_splits(label.parent, image.parent):
                pairs[label] = image
                del sides[0][label]
                sides[1].pop(image, None)
    return pairs


def nearest(names: Iterable[Name], to: Name) -> list[Name]:
    """Those of `names` that share the most leading folders with `to`."""
    shared = {name: _shared(name.parent.parts, to.parent.parts) for name in names}
    most = max(shared.values(), default=0)
    return [name for name, count in shared.items() if count == most]


def _path(written: str) -> Name:
    return Name(written.strip().replace("\\", "/"))


@cache
def _folder_key(folder: Name) -> tuple[str, ...]:
    return tuple(part for part in map(fold, folder.parts) if not _KINDS.fullmatch(part))


@cache
def _splits(name: Name) -> frozenset[str]:
    return frozenset(_SPLITS.findall(str(name).lower()))


def _endings(name: Name) -> list[tuple[str, ...]]:
    parts = tuple(map(fold, name.parent.parts))
    return [parts[start:] for start in range(len(parts))]


def _other_splits(first: Name, second: Name) -> bool:
    return bool(_splits(first) and _splits(second) and not _splits(first) & _splits(second))


def _shared(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, (fold(a) == fold(b) for a, b in zip(first, second, strict=False))))
