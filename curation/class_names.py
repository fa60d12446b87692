"""What a source's class names mean."""

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache

from curation.media.listing import Name, fold
from curation.settings import SourceSettings

NO_FIRE = "no-fire"
IGNORE = "ignore"

_WORDS = {
    **dict.fromkeys(
        ("fire", "fires", "flame", "flames", "fuego", "fogo", "feuer", "feu", "火", "火焰"), "fire"
    ),
    **dict.fromkeys(("smoke", "smokes", "humo", "fumaça", "rauch", "fumée", "烟", "烟雾"), "smoke"),
}
# Parts of words that may stand for a class, but are not sure enough to be read as it.
_HINTS = {
    **_WORDS,
    **dict.fromkeys(("blaz", "burn", "ignit", "inferno", "combust", "incend", "brand", "fuoco"), "fire"),
    **dict.fromkeys(("flamm", "fiamm", "llama", "vuur", "yangin", "炎", "огон", "пожар", "화재"), "fire"),
    **dict.fromkeys(("smok", "fume", "fumo", "plume", "duman", "煙", "дым", "연기"), "smoke"),
}
_NEGATED = re.compile(r"(no|non|not|without)(fire|flame)s?")
_NEGATED_WORDS = re.compile(r"(?<![a-z])(no|non|not|without)[\s_-]*(fire|flame)s?")
# One letter from a class's name, and no slips.
_OTHER_WORDS = ("file", "frame", "fine", "five", "tire", "wire", "free")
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


def ignored(file: Name, settings: SourceSettings) -> bool:
    """Whether the user said to ignore a file or one of its folders, by name or by a pattern."""
    patterns = [fold(own).strip() for own, meant in settings.rename.items() if meant == IGNORE]
    names = [*map(fold, file.parts), fold(str(file))] if patterns else []
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


@cache
def hinted(name: str) -> frozenset[str]:
    """The classes that an unknown name, such as "small_fire", "blaze" or the slip "fier", may stand for."""
    name = re.sub(r"[\s_-]", "", _NEGATED_WORDS.sub("", fold(name)))
    slips = [] if name in _OTHER_WORDS else get_close_matches(name, ("fire", "flame", "smoke"), cutoff=0.75)
    return frozenset(meant for word, meant in _HINTS.items() if word in name or word in slips)


@cache
def _plain_meaning(name: str) -> frozenset[str]:
    words = [word for word in re.findall(r"[^\W\d_]+", fold(name)) if not _FILLER.fullmatch(word)]
    if _NEGATED.fullmatch("".join(words)):
        return frozenset({NO_FIRE})
    return frozenset(_WORDS[word] for word in words) if all(word in _WORDS for word in words) else frozenset()
