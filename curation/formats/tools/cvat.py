"""CVAT for images 1.1: one XML file for many images."""

import re

from curation.formats.annotations import (
    NO_EXTENT,
    Annotation,
    Corners,
    Document,
    RawBox,
    around,
    around_ellipse,
    declared_size,
    from_corner_and_size,
    from_corners,
    numbers,
    turned,
)
from curation.formats.parsing.label_file import LabelFile
from curation.formats.parsing.markup import Element


def read(file: LabelFile) -> Document | None:
    if not (root := file.xml) or root.tag != "annotations":
        return None
    if root.all("track"):
        raise ValueError("CVAT's tracks are not read: export the task as `CVAT for images`, with its images")
    classes = [
        label.value("name")
        for scope in ("job", "task", "project")
        for label in root.all("meta", scope, "labels", "label")
    ]
    images = [_annotation(image, str(file.name)) for image in root.all("image")]
    return Document(images, classes=classes) if images else None


def _annotation(image: Element, file: str) -> Annotation:
    boxes = [
        RawBox(shape.attributes["label"], _corners(shape), file, shape.line, NO_EXTENT)
        for shape in image.children
        if shape.tag != "tag"
    ]
    return Annotation(
        image.attributes["name"],
        boxes,
        declared_size(image.attributes.get("width"), image.attributes.get("height")),
        tags=[tag.attributes["label"] for tag in image.all("tag")],
        line=image.line,
    )


def _corners(shape: Element) -> Corners | None:
    given = shape.attributes.get
    match shape.tag:
        case "box":
            return turned(from_corners(map(given, ("xtl", "ytl", "xbr", "ybr"))), given("rotation"))
        case "ellipse":
            return around_ellipse(map(given, ("cx", "cy", "rx", "ry")), given("rotation"))
        case "mask":
            return from_corner_and_size(map(given, ("left", "top", "width", "height")))
        case "polygon" | "polyline":
            return around(numbers(re.split("[,;]", given("points", ""))))
    return None
