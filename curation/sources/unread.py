"""Whether a file that could not be read may hold labels, and whose."""

import re
from dataclasses import dataclass, field

from curation.class_names import hinted
from curation.formats.parsing.label_file import LabelFile
from curation.media.file_types import MEDIA_SUFFIXES, FileType
from curation.media.listing import Name, fold
from curation.media.pairing import Media

# What operating systems, cameras, hosts and tools leave among pictures.
_LITTER = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog)\b.*|\.ds_store|(eh)?thumbs\.db|desktop\.ini|\.git\w+"
    r"|\.dvcignore|dataset-metadata\.json|.*\.(md|rst|html?|py|sh|bat|m|ipynb|cache|dvc|xmp|aae|url|md5|sha\d*)"
)
_SPLIT_LIST = re.compile(r"(autosplit|train|val|valid|validation|test|default|all|list|files?|[\d_ -])+\.txt")
_LABELS = re.compile(r"label|annot|ground.?truth|(?<![a-z])(gt|ann)(?![a-z])|bbox|boxes|classes|\.names$")
_STRUCTURED = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".yml")
_FIELD = re.compile(r"""[^"',;<>=:/\\|\t\r\n]+""")
_SEARCHED_BYTES, _SKIMMED_LETTERS = 256 << 20, 1 << 20


@dataclass
class NamedMedia:
    """The images and clips that a file names, and whether it may speak of `any_other` too."""

    named: set[Name] = field(default_factory=set)
    any_other: bool = False

    def __bool__(self) -> bool:
        return bool(self.named or self.any_other)


def named_media(file: LabelFile, kind: FileType, media: Media, broken: bool) -> NamedMedia:
    """A `broken` file is one of a known format, or with its suffix, that could not be parsed."""
    name = fold(file.name.name)
    if _LITTER.fullmatch(name):
        return NamedMedia()
    called_labels = bool(_LABELS.search(f"{fold(file.name.parent.name)}/{name}"))
    if (kind != "other" or called_labels) and (namesakes := media.namesakes(file.name.stem)):
        return NamedMedia(set(namesakes))
    if kind != "text":
        # There is no looking inside, so one that is called labels may contradict even other labels.
        everything = {*media.images, *media.videos} if called_labels and kind == "data" else set()
        return NamedMedia(everything, called_labels or kind == "data")
    try:
        text = file.content[:_SEARCHED_BYTES].replace(b"\0", b"").decode(errors="replace")
    except (OSError, ValueError):
        return NamedMedia(any_other=True)
    if _SPLIT_LIST.fullmatch(name) and any(map(media.namesakes, text.splitlines())):  # names and nothing else
        return NamedMedia()
    words = set(re.findall(r"[^\W\d_]{1,12}", text[:_SKIMMED_LETTERS]))
    # One that is broken or empty may be an export that failed.
    table = file.suffix in _STRUCTURED and (broken or not text.strip() or any(map(_on_topic, words)))
    suspect = called_labels or table or bool(hinted(file.name.stem))
    return NamedMedia(_named(text, media, by_stem=suspect), suspect)


def _on_topic(word: str) -> bool:
    return bool(hinted(word) or _LABELS.search(fold(word)))


def _named(text: str, media: Media, by_stem: bool) -> set[Name]:
    """Those whose file names are in the text and, `by_stem`, those whose stems begin a line."""
    fields = {each.strip() for each in _FIELD.findall(text)}
    names = [x for x in fields.union(*map(str.split, fields)) if Name(x).suffix.lower() in MEDIA_SUFFIXES]
    # VOC's list for a class marks the images without it by -1.
    stems = re.findall(r"^[^\s,;]++(?! +-1\b)", text, re.MULTILINE) if by_stem else []
    return {each for written in {*names, *stems} for each in media.namesakes(written)}
