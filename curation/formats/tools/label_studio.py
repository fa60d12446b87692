"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with regions in percent of the image."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, cycle
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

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
    numbers,
    turned,
)
from curation.formats.parsing.label_file import LabelFile
from curation.media.pairing import Media

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_BOOKKEEPING = ("annotator", "created_at", "updated_at")


def read(file: LabelFile, media: Media) -> Document | None:
    match file.json:
        case [{"data": dict(), "annotations": list()}, *_] as tasks:
            pass
        case [{"annotator": _, "annotation_id": _}, *_] as rows:
            tasks = [_task(row) for row in rows]
        case _:
            return None
    return Document([each for task in tasks for each in _annotations(task, str(file.name), media)])


def regions(results: Sequence[Mapping[str, Any]]) -> dict[object, dict[str, Any]]:
    """The values by id: a region's shape and its labels may come as separate results. A relation has none."""
    merged: dict[object, dict[str, Any]] = defaultdict(dict)
    for number, result in enumerate(results):
        merged[result.get("id", number)] |= result.get("value", {})
    return merged


def corners(value: Mapping[str, Any], width: float, height: float) -> Corners | None:
    """A region's extent, in the pixels of an image of that size."""

    def pixels(*percents: Any) -> list[float]:
        sides = cycle((width, height))
        return [each * side / 100 for each, side in zip(numbers(percents) or (), sides, strict=False)]

    match value:
        case {"x": x, "y": y, "width": across, "height": down}:
            return turned(from_corner_and_size(pixels(x, y, across, down)), value.get("rotation"), True)
        case {"x": x, "y": y, "radiusX": across, "radiusY": down}:
            return around_ellipse(pixels(x, y, across, down), value.get("rotation"))
        case {"points": points}:
            return around(pixels(*(each for point in points for each in point)))
    return None


def _task(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row of JSON-MIN has its task's data beside its results, and a single choice as a bare word."""
    values = []
    for key, value in row.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                values.append(each)
            elif isinstance(each, str) and key not in _BOOKKEEPING and not re.search(r"/|\.\w", each):
                values.append({"choices": [each]})
    submitted = [{"result": [{**value, "value": value} for value in values]}] * bool(row["annotation_id"])
    return {"id": row.get("id"), "data": row, "annotations": submitted}


def _annotations(task: Mapping[str, Any], file: str, media: Media) -> Iterator[Annotation]:
    """One for each person who submitted. Drafts, skips and a model's predictions are nobody's word."""
    image, where = _image(task["data"], media), f"{file}, task {task.get('id')}"
    submitted = [each["result"] for each in task["annotations"] if not each.get("was_cancelled")]
    if not submitted:
        yield Annotation(image, fault=f"nobody has submitted task {task.get('id')}")
    for results in submitted:
        yield _annotation(image, [each for each in results if "value" in each], where)


def _annotation(image: str, results: Sequence[Mapping[str, Any]], where: str) -> Annotation:
    sizes = (declared_size(each.get("original_width"), each.get("original_height")) for each in results)
    annotation = Annotation(image, size=next(filter(None, sizes), None))
    annotation.fractions = annotation.size is None
    for value in regions(results).values():
        names = [name for key in value if key.endswith("labels") for name in value[key]]
        extent = corners(value, *annotation.size or (1, 1))
        if names or extent:
            names = names or value.get("choices") or [""]
            annotation.boxes += [RawBox(str(name), extent, where, fault=NO_EXTENT) for name in names]
        else:
            annotation.tags += map(str, chain(value.get("choices", ()), *value.get("taxonomy", ())))
    return annotation


def _image(data: Mapping[str, Any], media: Media) -> str:
    """The file behind a task's address. An upload's name has a prefix, which the user's own copy lacks."""
    names = []
    for value in data.values():
        if isinstance(value, str):
            address = urlsplit(value)
            path = parse_qs(address.query).get("d", [unquote(address.path)])[0]
            names += [value, path, _UPLOAD_PREFIX.sub("", path.rpartition("/")[2])]
    return next((name for name in names if media.namesakes(name)), str(data.get("image", names[:1])))
