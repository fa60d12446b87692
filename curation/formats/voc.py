"""Pascal VOC: an XML file for each image. Corners are read and written as they are, with no offset of one."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from curation.dataset import Record
from curation.formats.annotations import (
    Annotation,
    Corners,
    Document,
    RawBox,
    around,
    declared_size,
    from_corners,
    numbers,
    turned,
)
from curation.formats.parsing.label_file import LabelFile
from curation.formats.parsing.markup import Element

IMAGES = "JPEGImages"
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(file: LabelFile) -> Document | None:
    if not (root := file.xml) or root.tag != "annotation":
        return None
    if not root.all("object") and b"<xmin" in file.content:
        raise ValueError("it has boxes, but no <object> directly under <annotation>")
    boxes = [
        RawBox(each.value("name"), _corners(each), str(file.name), each.line, attributes=_attributes(each))
        for each in root.all("object")
        if each.value("deleted") != "1"
    ]
    size = declared_size(root.value("size", "width"), root.value("size", "height"))
    # <filename> often names some other file, so it counts only when the XML's own name finds nothing.
    return Document([Annotation(root.value("filename"), boxes, size)], file.name.stem)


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
            _add(element, name=box.label, pose="Unspecified", truncated=0, difficult=int(not box.scored))
            # Many readers take only whole numbers; a box too thin to survive rounding keeps its decimals.
            rounded = [math.floor(value + 0.5) for value in box.xyxy]
            corners = rounded if rounded[0] < rounded[2] and rounded[1] < rounded[3] else box.xyxy
            _add(ElementTree.SubElement(element, "bndbox"), **dict(zip(CORNERS, corners, strict=True)))
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(
            folder / "Annotations" / f"{record.path.stem}.xml", encoding="utf-8"
        )


def _corners(element: Element) -> Corners | None:
    """A box, which CVAT may have turned, or a polygon of the first LabelMe, whose XML is otherwise alike."""
    if points := element.all("polygon", "pt"):
        return around(numbers(point.value(axis) for point in points for axis in "xy"))
    extras = {each.value("name"): each.value("value") for each in element.all("attributes", "attribute")}
    return turned(from_corners(element.value("bndbox", corner) for corner in CORNERS), extras.get("rotation"))


def _attributes(element: Element) -> dict[str, int]:
    return {"difficult": 1} if element.value("difficult").lower() in ("1", "true") else {}


def _add(parent: ElementTree.Element, **values: object) -> None:
    for tag, value in values.items():
        ElementTree.SubElement(parent, tag).text = str(value)
