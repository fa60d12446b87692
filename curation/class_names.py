"""What a source's class and folder names mean."""

import re
from collections.abc import Iterable
from functools import cache

from curation.listing import Name, fold
from curation.settings import SourceSettings

NO_FIRE = "no-fire"
IGNORE = "ignore"
# Said of a clip whose label could not be read.
UNREADABLE = "unreadable"

_WORDS = {
    **dict.fromkeys(
        ("fire", "fires", "flame", "flames", "fuego", "fogo", "feuer", "feu", "火", "火焰"), "fire"
    ),
    **dict.fromkeys(("smoke", "smokes", "humo", "fumaça", "rauch", "fumée", "烟", "烟雾"), "smoke"),
}
_NEGATED = re.compile(r"(no|non|not|without)(fire|flame)s?")
_FILLER = re.compile(r"(image|img|photo|picture|frame|video|clip)s?|and")


def meaning(name: str, settings: SourceSettings) -> frozenset[str]:
    """Some of "fire" and "smoke", or NO_FIRE, or IGNORE. Empty when the name says nothing that we know."""
    name = numbered(name, settings)
    for own, meant in settings.rename.items():
        if fold(own).strip() == fold(name).strip():
            return frozenset({meant})
    return _plain_meaning(name)


def numbered(name: str, settings: SourceSettings) -> str:
    """The name that the user gave to a class number; any other name as it is."""
    classes = settings.classes or ()
    return classes[int(name)] if name.isdecimal() and int(name[:9]) < len(classes) else name


def hinted(name: str) -> frozenset[str]:
    """The classes that an unknown name, such as "small_fire", may stand for."""
    return frozenset(meant for word, meant in _WORDS.items() if word in fold(name))


def of_folders(files: Iterable[Name], settings: SourceSettings, boxed: bool) -> dict[Name, frozenset[str]]:
    """What each folder of `files` says that they show: the innermost name that means something.

    A folder that holds class folders, as the first in fire/{fire,forest}, names the dataset and not a class.
    So does one that holds all of a `boxed` source, where folders 0 and 1 are not class numbers either.
    """
    lineage = {folder: (folder, *folder.parents) for folder in {file.parent for file in files}}
    settings = settings.model_copy(update={"classes": None}) if boxed else settings
    named = {each: meaning(each.name, settings) for line in lineage.values() for each in line}
    outer = {parent for each, meant in named.items() if meant for parent in each.parents}
    if boxed:
        outer |= set(named).intersection(*lineage.values())
    return {
        folder: next((named[each] for each in line if named[each] and each not in outer), frozenset())
        for folder, line in lineage.items()
    }


@cache
def _plain_meaning(name: str) -> frozenset[str]:
    words = [word for word in re.findall(r"[^\W\d_]+", fold(name)) if not _FILLER.fullmatch(word)]
    if _NEGATED.fullmatch("".join(words)):
        return frozenset({NO_FIRE})
    return frozenset(_WORDS[word] for word in words) if all(word in _WORDS for word in words) else frozenset()
