"""Whether a file that could not be read may hold labels, and whose."""

import re
import zipfile
from dataclasses import dataclass, field

from curation.class_names import hinted
from curation.formats.parsing.label_file import LabelFile
from curation.media.file_types import MEDIA_SUFFIXES, FileType
from curation.media.listing import Listing, Name, fold
from curation.media.pairing import Media

# What operating systems, cameras, hosts and tools leave among pictures.
_LITTER = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog|attributions?|credits|authors|(md5|sha\d*|check)sums?)(?![a-z]).*|\.ds_store"
    r"|(eh)?thumbs\.db|desktop\.ini|\.git\w+|\.dvcignore|dataset-metadata\.json"
    r"|.*\.(md|rst|html?|py|sh|bat|m|ipynb|cache|dvc|xmp|aae|url|md5|sha\d*|pt|pth|onnx|weights)"
)
# Settings and lists of classes, which mention fire without saying where it is.
_SETTINGS = re.compile(
    r"(notes|meta|key_id_map)\.json|(label_?(map|names|colou?rs)|predefined_classes)\.\w+|.*\.(ya?ml|cfg|pbtxt)"
)
_SPLIT_LIST = re.compile(
    r"(autosplit|(train|val|test)(id|idation|ing)?|default|all|list|data|set|split|fold"
    r"|(file|image|img|name|path)s?|[\d_ -])+\.(txt|csv|list)"
)
_LABELS = re.compile(r"label|annot|ground.?truth|(?<![a-z])(gt|ann)(?![a-z])|bbox|boxes|classes|\.names$")
_STRUCTURED = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".yml")
_FIELD = re.compile(r"""[^"',;<>=:/\\|\t\r\n]+""")
_SEARCHED_BYTES, _SKIMMED_LETTERS = 16 << 20, 1 << 20


@dataclass
class NamedMedia:
    """The names that a file gives of images and clips.

    It may speak of `any_other` that has no label, or even contradict the labels of `every` one.
    """

    named: set[str] = field(default_factory=set)
    any_other: bool = False
    every: bool = False

    def __bool__(self) -> bool:
        return bool(self.named or self.any_other)


def named_media(
    file: LabelFile, kind: FileType, listing: Listing, media: Media, broken: bool = False
) -> NamedMedia:
    """A `broken` file is one of a known format, or with its suffix, that could not be parsed."""
    name = fold(file.name.name)
    if _LITTER.fullmatch(name) or (file.suffix == ".zip" and _unpacked(file, listing)):
        return NamedMedia()
    called_labels = bool(_LABELS.search(f"{fold(file.name.parent.name)}/{name}"))
    if (kind != "other" or called_labels) and media.namesakes(file.name.stem):
        return NamedMedia({file.name.stem})
    if kind != "text":  # there is no looking inside
        return NamedMedia(
            any_other=called_labels or kind == "data", every=bool(_LABELS.search(name)) and kind == "data"
        )
    try:
        return _of_text(file, media, called_labels, broken)
    except (OSError, ValueError):
        return NamedMedia(any_other=True)


def _of_text(file: LabelFile, media: Media, called_labels: bool, broken: bool) -> NamedMedia:
    name, text = fold(file.name.name), file.start(_SEARCHED_BYTES)
    if _SPLIT_LIST.fullmatch(name) and text.strip():
        text = "\n".join(line for line in text.splitlines() if not _only_names(line, media))
        if not text.strip():
            return NamedMedia()
    words = set(re.findall(r"[^\W\d_]{1,12}", text[:_SKIMMED_LETTERS]))
    # One that is broken or empty may be an export that failed.
    table = file.suffix in _STRUCTURED and (broken or not text.strip() or any(map(_on_topic, words)))
    suspect = called_labels or table or bool(hinted(file.name.stem))
    named = _named(text, media, by_stem=suspect)
    settings = _SETTINGS.fullmatch(name) and not broken
    return NamedMedia(named, suspect and not settings, every=bool(named) and file.size > _SEARCHED_BYTES)


def _unpacked(file: LabelFile, listing: Listing) -> bool:
    """Whether the source has a file of the name and size of each one in this zip."""
    if not file.path.is_file():
        return False
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = [x for x in archive.infolist() if not x.is_dir() and "__MACOSX" not in x.filename]
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False
    return all((Name(each.filename).name, each.file_size) in listing.sizes for each in members)


def _only_names(line: str, media: Media) -> bool:
    return bool(media.namesakes(line)) or all(_is_media(x.strip()) for x in line.split(","))


def _is_media(name: str) -> bool:
    return fold(name[name.rfind(".") :]) in MEDIA_SUFFIXES


def _on_topic(word: str) -> bool:
    return bool(hinted(word) or _LABELS.search(fold(word)))


def _named(text: str, media: Media, by_stem: bool) -> set[str]:
    """The file names in the text and, `by_stem`, the stems that begin a line."""
    fields = {each.strip() for each in _FIELD.findall(text)}
    names = filter(_is_media, fields.union(*map(str.split, fields)))
    # VOC's list for a class marks the images without it by -1.
    stems = re.findall(r"^[^\s,;]++(?! +-1\b)", text, re.MULTILINE) if by_stem else []
    return set(filter(media.namesakes, {*names, *stems}))
