"""COCO: one JSON file for many images. A dataset of our own is COCO with more fields, which are kept."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from curation import dataset
from curation.formats.labels import (
    NO_IMAGE,
    Annotation,
    Labels,
    RawBox,
    around,
    declared_size,
    from_corner_and_size,
    numbers,
)
from curation.listing import Listing, Name

IMAGES = "images"
_SCENE_KEYS = ("group", "scene", "video_id")


def read(listing: Listing) -> Labels:
    labels = Labels()
    for file in listing.with_suffix(".json"):
        try:
            document = json.loads(listing.text(file))
            if isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys():
                _read_document(document, file, listing, labels)
            elif isinstance(document, dict) and {"images", "annotations"} <= document.keys():
                labels.set_aside(file, "has no categories")
        except json.JSONDecodeError as error:
            labels.lose(file, f"not valid JSON: {error.msg}", error.lineno)
        except (OSError, ValueError, RecursionError) as error:
            labels.lose(file, error)
        except (KeyError, TypeError, AttributeError) as error:
            labels.lose(file, f"not valid COCO: {'no key ' * isinstance(error, KeyError)}{error}")
    return labels


def write(folder: Path, records: Sequence[dataset.Record], classes: Sequence[str]) -> None:
    """annotations.json for images that are already in `folder/images`."""
    dataset.save(folder, records)


def _read_document(document: Mapping[str, Any], file: Name, listing: Listing, labels: Labels) -> None:
    """Nothing is taken from a file that fails halfway, or its images would pass for empty ones."""
    info = document.get("info") if isinstance(document.get("info"), dict) else None
    ours = "format_version" in (info or {})
    names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
    found: dict[Name, Annotation] = {}
    by_id: dict[str, Annotation] = {}
    for entry in document["images"]:
        if str(entry["id"]) in by_id:
            raise ValueError(f"two images have the id {entry['id']}, so their boxes cannot be told apart")
        annotation = by_id[str(entry["id"])] = _annotation(entry, ours)
        image = listing.find(str(entry.get("file_name")), file)
        if image is None:
            labels.set_aside(file, f"{entry.get('file_name')}: {NO_IMAGE}")
        elif image in labels.images:
            labels.set_aside(file, f"{image} is already labelled in another file")
        else:
            by_id[str(entry["id"])] = found.setdefault(image, annotation)
    for number, entry in enumerate(document["annotations"], 1):
        where = f"{file}, annotation {entry.get('id', number)}"
        if (owner := by_id.get(str(entry.get("image_id")))) is None:
            labels.set_aside(Name(where), f"no image has the id {entry.get('image_id')}")
        else:
            category = str(entry.get("category_id", ""))
            owner.boxes.append(_box(entry, names.get(category, category), where, ours))
    labels.images |= found
    labels.declared += names.values()
    stated = [
        str(each["name"])
        for each in document.get("licenses") or ()
        if isinstance(each, dict) and each.get("name")
    ]
    labels.licence = labels.licence or ", ".join(stated) or None
    credit = next(
        (info[key] for key in ("contributor", "url", "description") if info and info.get(key)), None
    )
    labels.credit = labels.credit or (credit and str(credit))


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
    return Annotation(size=declared_size(entry.get("width"), entry.get("height")), scene=scene, fields=fields)


def _box(entry: Mapping[str, Any], name: str, where: str, ours: bool) -> RawBox:
    outline = entry.get("segmentation")
    corners = from_corner_and_size(entry.get("bbox") or ())
    if not entry.get("bbox") and isinstance(outline, list):
        corners = around(numbers(value for polygon in outline for value in polygon))
    if ours:
        return RawBox(name, corners, where, attributes=entry["attributes"], mask=outline)
    return RawBox(name, corners, where)
