"""COCO: one JSON file for many images. A dataset of our own is COCO with more fields, which are kept."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from curation import dataset
from curation.formats.annotations import (
    Annotation,
    Corners,
    Document,
    Problem,
    RawBox,
    around,
    declared_size,
    from_corner_and_size,
    numbers,
    turned,
)
from curation.formats.parsing.label_file import LabelFile

IMAGES = "images"
_SCENE_KEYS = ("group", "scene", "video_id")


def read(file: LabelFile) -> Document | None:
    match file.json:
        case {"images": _, "annotations": [{"caption": _} as first, *_]} if "bbox" not in first:
            return Document()
        case {"images": _, "annotations": _, "categories": _} as content:
            return _document(content, str(file.name))
    return None


def write(folder: Path, records: Sequence[dataset.Record], classes: Sequence[str]) -> None:
    """annotations.json for images that are already in `folder/images`."""
    dataset.save(folder, records)


def _document(content: Mapping[str, Any], file: str) -> Document:
    info = content["info"] if isinstance(content.get("info"), dict) else {}
    ours = "format_version" in info
    names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    by_name: dict[str, Annotation] = {}
    by_id: dict[str, Annotation] = {}
    for entry in content["images"]:
        if str(entry["id"]) in by_id:
            raise ValueError(f"two images have the id {entry['id']}, so their boxes cannot be told apart")
        annotation = _annotation(entry, ours)
        by_id[str(entry["id"])] = by_name.setdefault(annotation.image, annotation)
    strays = []
    for number, entry in enumerate(content["annotations"], 1):
        where = f"{file}, annotation {entry.get('id', number)}"
        if (owner := by_id.get(str(entry.get("image_id")))) is None:
            strays.append(Problem("label", where, f"no image has the id {entry.get('image_id')}"))
        else:
            category = str(entry.get("category_id", ""))
            owner.boxes.append(_box(entry, names.get(category, category), where, ours))
    licences = [each for each in content.get("licenses") or () if isinstance(each, dict) and each.get("name")]
    return Document(
        list(by_name.values()),
        classes=list(names.values()),
        strays=strays,
        licence=", ".join(str(each["name"]) for each in licences) or None,
        credit=next((str(info[key]) for key in ("contributor", "url", "description") if info.get(key)), None),
    )


def _annotation(entry: Mapping[str, Any], ours: bool) -> Annotation:
    scene = next((str(entry[key]) for key in _SCENE_KEYS if entry.get(key) is not None), None)
    fields = {}
    if ours:
        fields = {key: tuple(entry[key]) for key in ("labelled", "present")}
        if entry["view"] is not None:
            fields |= {
                "id": entry["uid"],
                **{key: entry[key] for key in ("view", "group", "split", "attributes")},
            }
    size = declared_size(entry.get("width"), entry.get("height"))
    return Annotation(str(entry.get("file_name")), size=size, scene=scene, fields=fields)


def _box(entry: Mapping[str, Any], name: str, where: str, ours: bool) -> RawBox:
    outline = entry.get("segmentation")
    corners = from_corner_and_size(entry["bbox"]) if entry.get("bbox") else _extent(outline)
    if ours:
        return RawBox(name, corners, where, attributes=entry["attributes"], mask=outline)
    if entry.get("bbox") and isinstance(entry.get("attributes"), dict):  # as CVAT writes it
        corners = turned(corners, entry["attributes"].get("rotation"))
    crowd = entry.get("iscrowd") in (1, "1")
    return RawBox(name, corners, where, attributes={"iscrowd": 1} if crowd else {})


def _extent(outline: Any) -> Corners | None:
    """Of polygons, or of a run-length encoding, plain or compressed."""
    from pycocotools import mask

    match outline:
        case list():
            return around(numbers(value for polygon in outline for value in polygon))
        case {"size": [int(height), int(width)], "counts": counts} if height > 0 and width > 0:
            runs = mask.frPyObjects(outline, height, width) if isinstance(counts, list) else outline
            return from_corner_and_size(mask.toBbox(runs).tolist())
    return None
