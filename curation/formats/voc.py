"""Pascal VOC: an XML file for each image. Corners are read and written as they are, with no offset of one."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from curation.dataset import Record
from curation.formats import markup
from curation.formats.labels import NO_IMAGE, Annotation, Labels, RawBox, declared_size, from_corners
from curation.listing import Listing, Name, pair

IMAGES = "JPEGImages"
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(listing: Listing) -> Labels:
    labels = Labels()
    files = listing.with_suffix(".xml")
    images = pair(files, listing.images)
    taken = set(images.values())
    for file in files:
        try:
            root = markup.parse(listing.text(file))
        except (OSError, ValueError) as error:
            labels.set_aside(file, error)
            continue
        if root.tag != "annotation":
            continue
        # <filename> often names some other file, so it counts only when the XML's own name finds nothing.
        image = images.get(file) or listing.find(root.value("filename"), file)
        if image is None or (file not in images and image in taken):
            labels.set_aside(file, NO_IMAGE)
            continue
        taken.add(image)
        size = declared_size(root.value("size", "width"), root.value("size", "height"))
        labels.images[image] = Annotation([_box(found, file) for found in root.all("object")], size)
    return labels


def write(folder: Path, records: Sequence[Record], classes: Sequence[str]) -> None:
    """XML for images that are already in `folder/JPEGImages`. An unknown image gets none."""
    (folder / "Annotations").mkdir()
    for record in records:
        if not record.boxes and not set(classes) <= set(record.labelled):
            continue
        root = ElementTree.Element("annotation")
        _add(root, folder=IMAGES, filename=record.path.name)
        _add(ElementTree.SubElement(root, "size"), width=record.width, height=record.height, depth=3)
        for box in record.boxes:
            element = ElementTree.SubElement(root, "object")
            _add(element, name=box.label, pose="Unspecified", truncated=0, difficult=0)
            # Many readers take only whole numbers; a box too thin to survive rounding keeps its decimals.
            whole = [math.floor(value + 0.5) for value in box.xyxy]
            corners = whole if whole[0] < whole[2] and whole[1] < whole[3] else box.xyxy
            _add(ElementTree.SubElement(element, "bndbox"), **dict(zip(CORNERS, corners, strict=True)))
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(
            folder / "Annotations" / f"{record.path.stem}.xml", encoding="utf-8"
        )


def _box(element: markup.Element, file: Name) -> RawBox:
    corners = from_corners(element.value("bndbox", corner) for corner in CORNERS)
    return RawBox(element.value("name"), corners, str(file), element.line)


def _add(parent: ElementTree.Element, **values: object) -> None:
    for tag, value in values.items():
        ElementTree.SubElement(parent, tag).text = str(value)
