"""What the names of folders say of the images in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from curation.class_names import NO_FIRE, hinted, meaning
from curation.media.listing import Name, fold
from curation.settings import SourceSettings

_AGREES = re.compile(r"pos|positives?|true|yes")
_CONTRADICTS = re.compile(
    r"neg|negatives?|false|no|non|not|none|nothing|without|normal|neutral|default|others?|safe|clean|clear"
    r"|calm|quiet|empty|background|backgrounds|bg|before|after|like|fake|distractors?|nuisances?"
    r"|off|unlit|idle|extinguished|0"
)
# These say how a dataset is laid out, and nothing of what it shows.
_LAYOUT = re.compile(r"(train|val|valid|validation|test)(ing)?|(jpeg)?(image|img|video|clip|frame)s?|data")


@dataclass(frozen=True)
class FolderLabel:
    """`classes` is a `meaning`. With a `doubt`, that folder's name leaves open whether there is fire."""

    classes: frozenset[str] = frozenset()
    doubt: Name | None = None


def of_folders(files: Iterable[Name], settings: SourceSettings, boxed: bool) -> dict[Name, FolderLabel]:
    """What is said of the files in each of their folders: by the innermost name that means something."""
    folders = {file.parent for file in files}
    tree = _Tree(folders, settings.model_copy(update={"classes": None}) if boxed else settings, boxed)
    return {folder: tree.said(folder) for folder in folders}


class _Tree:
    def __init__(self, folders: set[Name], settings: SourceSettings, boxed: bool) -> None:
        lineages = [{folder, *folder.parents} for folder in folders]
        self.meant = {each: meaning(each.name, settings) for each in set().union(*lineages)}
        # A folder that holds everything, as the first in fire/{fire,forest}, may name the dataset.
        self.outermost = set.intersection(*lineages) if lineages else set()
        named = {each for each, meant in self.meant.items() if meant}
        self.above_classes = {parent for each in named for parent in each.parents}
        with_fire = any("fire" in self.meant[each] for each in named - self.outermost)
        self.titles = {
            each
            for each in self.outermost
            if boxed or not self.meant[each] or (with_fire and each not in folders)
        }
        self.branches = len({_subject(folder) for folder in folders}) > 1

    def said(self, folder: Name) -> FolderLabel:
        lineage = tuple(each for each in (folder, *folder.parents) if each not in self.titles)
        named = next((each for each in lineage if self.meant[each]), None)
        below = lineage[: lineage.index(named)] if named else lineage
        classes = self.meant[named] if named else frozenset()
        if named and below and NO_FIRE not in classes and not self._handed_down(named, below):
            return FolderLabel(doubt=below[-1])
        if "fire" in classes:
            return FolderLabel(classes)
        # Smoke inside a folder of fire says nothing against fire.
        suspects = [each for each in (below if NO_FIRE in classes else lineage) if self._may_burn(each)]
        if suspects and NO_FIRE in classes:
            return FolderLabel(doubt=suspects[0])
        return FolderLabel(classes, (named or suspects[0]) if suspects else None)

    def _handed_down(self, named: Name, below: tuple[Name, ...]) -> bool:
        """Whether a class folder speaks for these subfolders, as for fire/day and not for fire/neg."""
        words = {word for each in below for word in _words(each)}
        if any(map(_CONTRADICTS.fullmatch, words)):
            return False
        if all(_LAYOUT.fullmatch(fold(x.name)) or any(map(_AGREES.fullmatch, _words(x))) for x in below):
            return True
        return named not in self.above_classes and not (named in self.outermost and self.branches)

    def _may_burn(self, folder: Name) -> bool:
        if self.meant[folder]:
            return "fire" in self.meant[folder]
        return "fire" in hinted(folder.name) or any(map(_AGREES.fullmatch, _words(folder)))


def _words(folder: Name) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder.name)
    return re.findall(r"[^\W\d_]+|^0$", fold(spaced))


def _subject(folder: Name) -> tuple[str, ...]:
    return tuple(part for part in folder.parts if not _LAYOUT.fullmatch(fold(part)))
