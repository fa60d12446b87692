"""The files of a source, and which image a label belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from curation.errors import UserError
from curation.formats.labels import Problem
from curation.images import IMAGE_SUFFIXES, UnreadableImage, opened

MAX_FILES = 2_000_000
MAX_LABEL_BYTES = 1 << 30
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".mts"}
    | {".ts", ".h264", ".h265", ".dav"}  # as recorders export them
)
TEXT_SUFFIXES = frozenset(
    {".txt", ".xml", ".json", ".csv", ".tsv", ".yaml", ".yml", ".names", ".labels", ".md"}
)
MASK_ENDING = ".mask.png"

# Folders that say what kind of file they hold, and so differ between an image and its label.
_KINDS = re.compile(r"(jpeg|png)?images?|imgs?|data|labels?|annotations?|xmls?|videos?")
_SPLITS = re.compile(r"(?<![a-z])(train|val|test)(?:id|idation|ing)?(?![a-z])")

# A path relative to the source's root.
Name = PurePosixPath


def fold(text: str) -> str:
    """Text as it is compared: macOS decomposes accents in file names, and Windows ignores their case."""
    return unicodedata.normalize("NFC", text).casefold()


class Listing:
    """Every file under a folder, sorted by kind. Linked folders are followed; hidden ones are not read."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.problems: list[Problem] = []
        self.images: list[Name] = []
        self.videos: list[Name] = []
        self.masks: list[Name] = []
        self.texts: list[Name] = []
        for count, name in enumerate(self._walk(Name(), (root.resolve(),)), 1):
            if count > MAX_FILES:
                raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files")
            self._sort(name)

    def with_suffix(self, *suffixes: str) -> list[Name]:
        return [name for name in self.texts if name.suffix.lower() in suffixes]

    def text(self, name: Name) -> str:
        """A label file's text. Raises OSError or ValueError, with the reason."""
        path = self.root / name
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise ValueError(f"larger than the limit of {MAX_LABEL_BYTES >> 30} GB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if "\0" in text:
            raise ValueError("not UTF-8 text; save it as UTF-8")
        return text

    def find(self, written: str, label: Name) -> Name | None:
        """The image or clip that a label file names, if exactly one fits best. Its folders may be stale."""
        wanted = Name(written.strip().replace("\\", "/"))
        for folder in (label.parent, label.parent / "images", Name()):
            if folder / wanted in self._media:
                return folder / wanted
        splits = _splits(label)
        ranked = defaultdict(list)
        for name in self._by_name.get(fold(wanted.name), ()):
            own = _splits(name.parent)
            if not (splits and own and not splits & own):
                ending = _shared(reversed(name.parts), reversed(wanted.parts))
                ranked[ending, bool(splits & own), _shared(name.parts, label.parts)].append(name)
        best = ranked[max(ranked)] if ranked else []
        return best[0] if len(best) == 1 else None

    def _walk(self, folder: Name, above: tuple[Path, ...]) -> Iterator[Name]:
        try:
            entries = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
        except OSError as error:
            self.problems.append(Problem("note", str(folder), f"folder not read: {error.strerror}"))
            return
        for entry in entries:
            if entry.name.startswith("._") or entry.name == "__MACOSX":
                continue
            # Unlike a directory entry's own test, this one also answers for a link that leads to itself.
            if not os.path.isdir(entry):  # noqa: PTH112
                yield folder / entry.name
            elif not entry.name.startswith("."):
                real = Path(entry).resolve()
                if not any(visited.is_relative_to(real) for visited in above):
                    yield from self._walk(folder / entry.name, (*above, real))

    def _sort(self, name: Name) -> None:
        suffix = name.suffix.lower()
        if name.name.lower().endswith(MASK_ENDING):
            self.masks.append(name)
        elif suffix in IMAGE_SUFFIXES:
            self.images.append(name)
        elif not (self.root / name).is_file():
            self.problems.append(Problem("note", str(name), "not read: a broken link, or not a plain file"))
        elif suffix in VIDEO_SUFFIXES:
            self.videos.append(name)
        elif suffix in TEXT_SUFFIXES or name.stem.upper() in ("README", "LICENSE", "LICENCE"):
            self.texts.append(name)
        elif suffix in (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz"):
            self.problems.append(Problem("note", str(name), "an archive inside the source is not unpacked"))
        else:
            with suppress(UnreadableImage), opened(self.root / name):
                self.images.append(name)

    @cached_property
    def _media(self) -> set[Name]:
        return {*self.images, *self.videos}

    @cached_property
    def _by_name(self) -> dict[str, list[Name]]:
        found = defaultdict(list)
        for name in self.images + self.videos:
            found[fold(name.name)].append(name)
        return found


def pair(labels: Iterable[Name], images: Iterable[Name]) -> dict[Name, Name]:
    """The image of each label file that has exactly one of its name, beside it or in a parallel folder."""
    pairs: dict[Name, Name] = {}
    labels, images = list(labels), list(images)
    for key in (
        lambda name: (_place(name), name.stem),
        lambda name: (_place(name), fold(name.stem)),
        lambda name: (_splits(name.parent), fold(name.stem)),
    ):
        found: dict[object, tuple[list[Name], list[Name]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((labels, images)):
            for name in names:
                found[key(name)][side].append(name)
        # A label whose neighbours have found their folder of images does not go looking in another.
        settled = {label.parent: image.parent for label, image in pairs.items()}
        for own, candidates in found.values():
            if len(own) == len(candidates) == 1 and settled.get(own[0].parent) in (
                None,
                candidates[0].parent,
            ):
                pairs[own[0]] = candidates[0]
        taken = set(pairs.values())
        labels, images = [x for x in labels if x not in pairs], [x for x in images if x not in taken]
        if not labels:
            break
    return pairs


def nearest(names: Iterable[Name], to: Name) -> list[Name]:
    """Those of `names` that share the most leading folders with `to`."""
    shared = {name: _shared(name.parent.parts, to.parent.parts) for name in names}
    return [name for name, count in shared.items() if count == max(shared.values())]


def _place(name: Name) -> tuple[str, ...]:
    return tuple(part for part in map(fold, name.parts[:-1]) if not _KINDS.fullmatch(part))


def _splits(name: Name) -> frozenset[str]:
    return frozenset(_SPLITS.findall(str(name).lower()))


def _shared(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, (fold(a) == fold(b) for a, b in zip(first, second, strict=False))))
