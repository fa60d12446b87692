"""An image under review as a FiftyOne sample, and back.

Samples are written and read as MongoDB documents: FiftyOne's own objects are too slow for ten thousand
images. That ties this module to the pinned version of FiftyOne.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from curation.duplicates.groups import file_of
from curation.review import decisions
from curation.review.catalogue import VIEWS, Item
from curation.review.fiftyone.actions import Screen
from curation.review.fiftyone.messages import badge
from curation.review.snapshots import DRAWN, LabelSnapshot, RelativeBox

LAYOUT = 2  # raise it when the samples' form changes, and they are all written again
LABELS, MASKS, CONFLICTING, FOUND, BADGE = "labels", "masks", "conflicting", "found_by_", "review"
ACCEPTED, REJECTED, NO_FIRE = "accepted", "rejected", "no-fire"
TEXTS = ("status", "source", "split", "file", "group", "area", "lighting", "background", "image_id")
LISTS = ("nuisances", "labelled", "problems")
BOX_ATTRIBUTES = {
    "origin": "StringField",
    "kind": "StringField",
    "heat_kw": "FloatField",
    "visible_fraction": "FloatField",
}
RANKS = {name: f"rank_{name.replace('-', '_')}" for name in VIEWS}

Document = Mapping[str, Any]


def fields(item: Item) -> dict[str, Any]:
    """All that a sample holds, but for FiftyOne's own bookkeeping."""
    record = item.record
    sample = {"filepath": str(record.path.absolute()), **status_fields(item), **box_fields(item)}
    if item.snapshot:
        sample["metadata"] = {"_cls": "ImageMetadata", "width": record.width, "height": record.height}
    return sample | model_fields(item)


def status_fields(item: Item) -> dict[str, Any]:
    """What a decision changes, apart from the boxes."""
    return {
        **_facts(item),
        "tags": [item.status] if item.status in (ACCEPTED, REJECTED, NO_FIRE) else [],
        "ticket": item.snapshot and item.snapshot.model_dump_json(),
        BADGE: _label("Classification", badge(item)),
        # The other ranks stay until the next start, so that an image does not vanish under the pointer.
        RANKS["reviewed"]: float(VIEWS["reviewed"].rank(item)),
    }


def box_fields(item: Item) -> dict[str, Any]:
    record, snapshot = item.record, item.snapshot
    if not snapshot:
        return dict.fromkeys((LABELS, MASKS, CONFLICTING))
    own = {(box.label, decisions.rounded(box.xyxy)): box for box in record.boxes}
    labels = []
    for label in snapshot.shown.boxes:
        attributes = own[label.shape].attributes if label.shape in own else {}
        extra = {key: attributes[key] for key in BOX_ATTRIBUTES if key in attributes}
        labels.append(_box(label.label, snapshot.to_relative(label.xyxy), **extra | {"origin": label.origin}))
    # Apart from the labels, because the App will not let a box that has a mask be edited as a box.
    masks = [
        _box(box.label, snapshot.to_relative(box.xyxy), mask=_mask(box.mask, box.xyxy))
        for box in record.boxes
        if box.mask
    ]
    conflicting = [
        _box(box.label, snapshot.to_relative(box.xyxy), origin=box.origin, version=f"{side.by} {side.id}")
        for side in item.conflicting
        if side.verdict == "accepted"
        for box in side.boxes
    ]
    found = {
        found_field(model): _boxes(
            _box(label, snapshot.to_relative(xyxy), confidence=score, origin=f"proposal:{model}")
            for label, xyxy, score in predictions.confident()
            if (label, decisions.rounded(xyxy)) not in own  # accepted, and it would hide its own label
        )
        for model, predictions in list(item.predictions.items())  # the model may be adding to them
    }
    return {LABELS: _boxes(labels), MASKS: _boxes(masks), CONFLICTING: _boxes(conflicting), **found}


def model_fields(item: Item) -> dict[str, float]:
    ranks = {RANKS[name]: view.rank(item) for name, view in VIEWS.items()}
    return {name: float(value) for name, value in (*item.measures.items(), *ranks.items())}


def stamp(item: Item) -> str:
    """Changes whenever `fields` would."""
    found = {model: predictions.confident() for model, predictions in item.predictions.items()}
    snapshot = item.snapshot and item.snapshot.model_dump_json()
    shown = (str(item.record.path.absolute()), item.record.boxes, snapshot, _facts(item), badge(item))
    return hashlib.sha256(repr((LAYOUT, shown, model_fields(item), found)).encode()).hexdigest()[:24]


def found_field(model: str) -> str:
    return FOUND + model.replace("-", "_").replace(".", "_")


def boxes_in(sample: Document, names: Iterable[str]) -> list[Document]:
    boxes = (box for name in names for box in (sample.get(name) or {}).get("detections") or ())
    return [box for box in boxes if box.get("bounding_box")]


def proposal_fields(sample: Document) -> list[str]:
    return [name for name in sample if name == CONFLICTING or name.startswith(FOUND)]


def snapshot_of(sample: Document) -> LabelSnapshot:
    return LabelSnapshot.model_validate_json(sample["ticket"])


def relative_box(box: Document) -> RelativeBox:
    name = (box.get("label") or "").strip().lower()
    return RelativeBox(name, tuple(box["bounding_box"]), box.get("origin") or DRAWN)


def screen_of(
    sample: Document, item: Item, selected: Collection[str] = (), shown: Collection[str] | None = None
) -> Screen:
    """`selected` has the ids of boxes, and `shown` the fields that are ticked in the sidebar."""
    snapshot = snapshot_of(sample)
    labels = list(map(relative_box, boxes_in(sample, [LABELS])))
    proposing = [name for name in proposal_fields(sample) if shown is None or name in shown]
    crowds = {decisions.rounded(box.xyxy) for box in item.record.boxes if box.crowd}
    return Screen(
        snapshot,
        labels,
        list(map(relative_box, boxes_in(sample, proposing))),
        [relative_box(box) for box in boxes_in(sample, [LABELS, *proposing]) if str(box["_id"]) in selected],
        [box for box in labels if snapshot.to_pixels(box.xywh) in crowds],
    )


def _facts(item: Item) -> dict[str, Any]:
    record = item.record
    sides = [f"{side.verdict} in {side.by} {side.id}, {len(side.boxes)} boxes" for side in item.conflicting]
    return {
        **{name: record.attributes.get(name) for name in (*TEXTS, *LISTS)},
        **{name: getattr(record, name) for name in ("source", "split", "group", "labelled")},
        "status": item.status,
        "file": file_of(record),
        "image_id": record.id,
        "problems": [*item.problems, *sides],
    }


def _label(kind: str, label: str) -> dict[str, Any]:
    from bson import ObjectId

    return {"_id": ObjectId(), "_cls": kind, "tags": [], "label": label}


def _box(label: str, xywh: Sequence[float], **extra: Any) -> dict[str, Any]:
    return {**_label("Detection", label), "attributes": {}, "bounding_box": xywh, **extra}


def _boxes(boxes: Iterable[Document]) -> dict[str, Any]:
    return {"_cls": "Detections", "detections": list(boxes)}


def _mask(encoded: Mapping[str, Any], xyxy: Sequence[float]) -> bytes:
    """FiftyOne wants the part inside the box."""
    from fiftyone.core.utils import serialize_numpy_array
    from pycocotools import mask

    if isinstance(encoded["counts"], list):
        encoded = mask.frPyObjects(dict(encoded), *encoded["size"])
    x1, y1, x2, y2 = (max(round(value), 0) for value in xyxy)
    return serialize_numpy_array(
        mask.decode(encoded)[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)].astype(bool, order="C")
    )
