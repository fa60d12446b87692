"""Every file of a source, by type."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from curation.media.file_types import file_type
from curation.media.preview import is_preview
from stokehold_core.errors import UserError

MAX_FILES = 2_000_000
MASK_ENDING = ".mask.png"
# Dot folders, macOS's resource forks, and the plots, mosaics and predictions that YOLO's training leaves.
_HIDDEN_FOLDER = re.compile(r"(^|/)(\.[^/]+|__MACOSX|runs/(detect|segment|pose|obb|classify|\w+/exp\d*))$")

# A path relative to the source's root.
Name = PurePosixPath


def fold(text: str) -> str:
    """Text as it is compared: macOS decomposes accents in file names, and Windows ignores their case."""
    return unicodedata.normalize("NFC", text).casefold()


class Listing:
    """Each file under a folder is in exactly one of the lists. Linked folders are followed.

    `masks` say where fire may start in a background. `data` are archives, spreadsheets and the like.
    `hidden` are in hidden folders or a training run's, or are macOS's resource forks or our contact sheets.
    `closed` has the folders that cannot be opened, with why.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.images: list[Name] = []
        self.videos: list[Name] = []
        self.masks: list[Name] = []
        self.texts: list[Name] = []
        self.data: list[Name] = []
        self.others: list[Name] = []
        self.hidden: list[Name] = []
        self.closed: dict[Name, str] = {}
        self.files: list[Name] = []
        by_type = {
            "image": self.images,
            "video": self.videos,
            "text": self.texts,
            "data": self.data,
            "other": self.others,
        }
        for name, hidden in self._walk(Name(), (root.resolve(),), False):
            self.files.append(name)
            if len(self.files) > MAX_FILES:
                raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files")
            if hidden or ("preview" in name.name and is_preview(root / name)):
                self.hidden.append(name)
            elif name.name.lower().endswith(MASK_ENDING):
                self.masks.append(name)
            else:
                by_type[file_type(root / name)].append(name)

    @cached_property
    def sizes(self) -> set[tuple[str, int]]:
        """The name, without its folders, and the size of each plain file."""
        paths = (self.root / name for name in self.files)
        return {(path.name, path.stat().st_size) for path in paths if path.is_file()}

    def _walk(self, folder: Name, above: tuple[Path, ...], hidden: bool) -> Iterator[tuple[Name, bool]]:
        try:
            entries = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
        except OSError as error:
            if not hidden:
                self.closed[folder] = str(error.strerror)
            return
        for entry in entries:
            # Unlike a directory entry's own test, this one also answers for a link that leads to itself.
            if not os.path.isdir(entry):  # noqa: PTH112
                yield folder / entry.name, hidden or entry.name.startswith("._")
                continue
            real = Path(entry).resolve()
            below = hidden or bool(_HIDDEN_FOLDER.search(str(folder / entry.name)))
            if not any(each.is_relative_to(real) for each in above) and not (below and entry.is_symlink()):
                yield from self._walk(folder / entry.name, (*above, real), below)
