"""YOLO: a text file for each image, with a class number and fractions of the image on each line."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from curation.dataset import Box, Record
from curation.formats.annotations import Annotation, Document, RawBox, around, numbers
from curation.formats.parsing.label_file import UNREADABLE, LabelFile
from curation.media.listing import Listing, Name
from curation.media.pairing import nearest

IMAGES = "images"
CLASS_FILES = re.compile(r".*\.(names|labels)|_?(classes|labels|class_names)\.txt", re.IGNORECASE)
_LABEL_LINE = re.compile(r"^[ \t]*(\d+(\.0*)?|[^\W\d_]+)([ \t,;]+[-+.\d][-+.\deE]*){4}", re.MULTILINE)


@dataclass(frozen=True)
class _ClassFile:
    """data.yaml, classes.txt or the like. `key_values` is how many numbers of a line are key points."""

    names: Mapping[int, str] = field(default_factory=dict)
    key_values: int = 0
    licence: str | None = None
    credit: str | None = None


class YoloReader:
    """Reads label files by the class files around them, unless the user has `named` the classes."""

    def __init__(self, listing: Listing, named: bool) -> None:
        self.named = named
        self.class_files: dict[Name, _ClassFile] = {}
        for name in listing.texts:
            with suppress(*UNREADABLE):  # `read` comes to it too, and reports it
                if found := _class_file(LabelFile(listing.root, name)):
                    self.class_files[name] = found
        with_images = {each for x in {x.parent for x in listing.images} for each in (x, *x.parents)}
        self._above: dict[Name, list[Name]] = defaultdict(list)
        # One in a folder with no images, such as cfg/, serves the nearest that has some.
        self._aside: dict[Name, list[Name]] = defaultdict(list)
        for name in self.class_files:
            self._above[_home(name)].append(name)
            self._aside[next((each for each in name.parents if each in with_images), Name())].append(name)
        self._classes: dict[Name, _ClassFile] = {}

    def read(self, file: LabelFile) -> Document | None:
        if found := self.class_files.get(file.name):
            return Document(licence=found.licence, credit=found.credit)
        if self.named and "class" in file.name.stem.lower() and CLASS_FILES.fullmatch(file.name.name):
            return Document()
        _class_file(file)  # raises what kept it from being one
        if file.suffix != ".txt" or (any(_lines(start := file.start())) and not _LABEL_LINE.search(start)):
            return None
        if file.name.parent not in self._classes:
            self._classes[file.name.parent] = self._classes_for(file.name)
        classes, lines = self._classes[file.name.parent], _lines(file.text)
        boxes = [_box(text, classes, str(file.name), line) for line, text in enumerate(lines, 1) if text]
        return Document([Annotation("", boxes, fractions=True)], file.name.stem, list(classes.names.values()))

    def _classes_for(self, label: Name) -> _ClassFile:
        """The nearest class file, so that datasets side by side each keep their own."""
        serving = (homes[x] for homes in (self._above, self._aside) for x in label.parents if x in homes)
        files = nearest(next(serving, []), label)
        found = [self.class_files[name] for name in files]
        key_values = max((each.key_values for each in found), default=0)
        if self.named or not found:
            return _ClassFile(key_values=key_values)
        if any(each.names != found[0].names for each in found):
            raise ValueError(f"{' and '.join(map(str, files))} name other classes: give them with --classes")
        return _ClassFile(found[0].names, key_values)


def _centre_and_size(box: Box, record: Record) -> Sequence[float]:
    x1, y1, x2, y2 = box.xyxy
    width, height = record.width, record.height
    return (x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height


def write(
    folder: Path,
    records: Sequence[Record],
    classes: Sequence[str],
    shape: Callable[[Box, Record], Sequence[float]] = _centre_and_size,
) -> None:
    """Label files for images that are already in `folder/images`. An unknown image gets none."""
    (folder / "labels").mkdir()
    for record in records:
        lines = [
            f"{classes.index(box.label)} {' '.join(f'{value:.8f}' for value in shape(box, record))}\n"
            for box in record.boxes
        ]
        if lines or set(classes) <= set(record.labelled):
            (folder / "labels" / f"{record.path.stem}.txt").write_text("".join(lines), encoding="utf-8")


def write_index(folder: Path, splits: Mapping[str, str], classes: Sequence[str]) -> None:
    """data.yaml, given the image folder of each split."""
    document = {**splits, "nc": len(classes), "names": list(classes)}
    (folder / "data.yaml").write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")


def _box(text: str, classes: _ClassFile, file: str, line: int) -> RawBox:
    # A comma is a separator where the numbers have decimal points, and a decimal comma otherwise.
    first, *rest = re.split(r"[\s,;]+" if "." in text else r"[\s;]+", text)
    number = numbers([first])
    if number and number[0].is_integer():
        name = classes.names.get(int(number[0]), str(int(number[0])))
    else:
        name = first if first.isalpha() else ""
    values = numbers(rest) or []
    # Key points follow the box, as many as `kpt_shape` says or each with a visibility of 0, 1 or 2.
    visibilities = len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2} and 2 in values[6::3]
    if len(values) in (4, 5, 4 + classes.key_values) or visibilities:  # a fifth number is a confidence
        x, y, width, height = values[:4]
        return RawBox(name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), file, line)
    return RawBox(name, around(values), file, line, "expected a class, then x y width height or a polygon")


def _lines(text: str) -> list[str]:
    return [line.partition("#")[0].strip() for line in text.split("\n")]


def _home(class_file: Name) -> Name:
    """A class file serves what is below it. One that labelImg left among the labels also serves the rest."""
    parts = class_file.parent.parts
    inner = (depth for depth, part in enumerate(parts) if part.lower() in ("labels", "images", "train"))
    return Name(*parts[: next(inner, len(parts))])


def _class_file(file: LabelFile) -> _ClassFile | None:
    if CLASS_FILES.fullmatch(file.name.name):
        names = [name.strip().lower() for name in file.text.strip().splitlines()]
        # A labels.txt may just as well list images with their classes.
        listed = file.name.stem.lower() == "labels" and any(re.search(r"[.,;\t]|\d \w", x) for x in names)
        return None if listed else _ClassFile(dict(enumerate(names)))
    match content := file.yaml:
        case {"names": list(given) | dict(given)}:
            items = enumerate(given) if isinstance(given, list) else given.items()
            numbered = {int(number): name.lower() for number, name in items if isinstance(name, str)}
            points, values = map(int, content.get("kpt_shape") or (0, 0))
            stated = content["roboflow"] if isinstance(content.get("roboflow"), dict) else {}
            return _ClassFile(numbered, points * values, stated.get("license"), stated.get("url"))
    return None
