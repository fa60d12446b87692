"""YOLO: a text file for each image, with a class number and fractions of the image on each line."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from curation.dataset import Record
from curation.formats.labels import NO_IMAGE, Annotation, Labels, RawBox, around, numbers
from curation.listing import Listing, Name, nearest, pair

IMAGES = "images"
CLASS_FILES = re.compile(r".*\.(names|labels)|_?(classes|labels|class_names)\.txt", re.IGNORECASE)
_NOT_LABELS = re.compile(r"(readme|licen[cs]e).*|train|val|valid|test|trainval", re.IGNORECASE)


def read(listing: Listing, use_class_files: bool = True) -> Labels:
    labels = Labels()
    files = [name for name in listing.with_suffix(".txt") if not CLASS_FILES.fullmatch(name.name)]
    images = pair(files, listing.images)
    if not images and not any("labels" in str(file.parent).lower() for file in files):
        return labels
    class_files = _class_files(listing, labels)
    class_files = class_files if use_class_files else {}
    names: dict[Name, Mapping[int, str]] = {}
    label_folders = {file.parent for file in images}
    for file in files:
        if file not in images:
            if (file.parent in label_folders or not images) and not _NOT_LABELS.fullmatch(file.stem):
                labels.set_aside(file, NO_IMAGE)
            continue
        if file.parent not in names:
            names[file.parent] = _names_for(file, class_files, labels)
        try:
            lines = enumerate(listing.text(file).split("\n"), 1)
        except (OSError, ValueError) as error:
            labels.set_aside(file, error)
            continue
        boxes = [
            _box(text, names[file.parent], str(file), line)
            for line, text in lines
            if text.split("#")[0].strip()
        ]
        labels.images[images[file]] = Annotation(boxes, fractions=True)
    return labels


def write(folder: Path, records: Sequence[Record], classes: Sequence[str]) -> None:
    """Label files for images that are already in `folder/images`. An unknown image gets none."""
    (folder / "labels").mkdir()
    for record in records:
        lines = []
        for box in record.boxes:
            x1, y1, x2, y2 = box.xyxy
            width, height = record.width, record.height
            values = ((x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height)
            lines.append(f"{classes.index(box.label)} {' '.join(f'{value:.8f}' for value in values)}\n")
        if lines or set(classes) <= set(record.labelled):
            (folder / "labels" / f"{record.path.stem}.txt").write_text("".join(lines), encoding="utf-8")


def write_index(folder: Path, splits: Mapping[str, str], classes: Sequence[str]) -> None:
    """data.yaml, given the image folder of each split."""
    document = {**splits, "nc": len(classes), "names": list(classes)}
    (folder / "data.yaml").write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")


def _box(text: str, names: Mapping[int, str], file: str, line: int) -> RawBox:
    text = text.split("#")[0].strip()
    # A comma is a separator where the numbers have decimal points, and a decimal comma otherwise.
    first, *rest = re.split(r"[\s,;]+" if "." in text else r"[\s;]+", text)
    number = numbers([first])
    if number and number[0].is_integer():
        name = names.get(int(number[0]), str(int(number[0])))
    else:
        name = first if first.isalpha() else ""
    match values := numbers(rest):
        case [x, y, width, height] | [x, y, width, height, _]:  # a fifth number is a confidence
            return RawBox(name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), file, line)
    return RawBox(name, around(values), file, line, "expected a class, then x y width height or a polygon")


def _names_for(
    file: Name, class_files: Mapping[Name, Mapping[int, str]], labels: Labels
) -> Mapping[int, str]:
    """The names in the nearest class file, so that datasets side by side each keep their own."""
    found = nearest((name for name in class_files if _governs(name, file)), file)
    names = [{number: name.lower() for number, name in class_files[each].items()} for each in found]
    if any(other != names[0] for other in names):
        labels.set_aside(found[0], f"names other classes than {', '.join(map(str, found[1:]))}")
        return {}
    labels.declared += names[0].values() if names else ()
    return names[0] if names else {}


def _governs(class_file: Name, label: Name) -> bool:
    """A class file serves what is below it. One that labelImg left among the labels also serves the rest."""
    parts = [part.lower() for part in class_file.parent.parts]
    depth = next((n for n, part in enumerate(parts) if part in ("labels", "images", "train")), len(parts))
    return label.parts[:depth] == class_file.parts[:depth]


def _class_files(listing: Listing, labels: Labels) -> dict[Name, Mapping[int, str]]:
    found: dict[Name, Mapping[int, str]] = {}
    for file in listing.texts:
        try:
            if CLASS_FILES.fullmatch(file.name):
                found[file] = dict(enumerate(map(str.strip, listing.text(file).strip().splitlines())))
            elif file.suffix.lower() in (".yaml", ".yml"):
                # The base loader keeps every value as text: a class named "no" is not False.
                match document := yaml.load(listing.text(file), yaml.BaseLoader):
                    case {"names": list(names) | dict(names)}:
                        items = enumerate(names) if isinstance(names, list) else names.items()
                        found[file] = {int(number): name for number, name in items if isinstance(name, str)}
                match document:
                    case {"roboflow": {"license": str(licence), "url": str(url)}}:
                        labels.licence, labels.credit = licence, url
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            labels.set_aside(file, " ".join(str(error).split()))
    return found
