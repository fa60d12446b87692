"""The images in FiftyOne, and its tags and edited boxes as decisions.

Samples are written and read as MongoDB documents: FiftyOne's own objects are too slow for ten thousand
images. That ties this module to the pinned version of FiftyOne.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from typing import Any

from curation.dataset import CLASSES
from curation.errors import UserError
from curation.groups import file_of
from curation.review import decisions
from curation.review.catalogue import VIEWS, Item
from curation.review.decisions import Decision, Verdict
from curation.review.ports import LOOPBACK
from curation.review.tickets import DRAWN, Edit, Mark, Ticket, bring_back

LAYOUT = 1  # raise it when the samples' form changes, and they are all written again
ACCEPTED, REJECTED, NO_FIRE = "accepted", "rejected", "no-fire"
LABELS, MASKS, RIVALS, FOUND = "labels", "masks", "conflicting", "found_by_"
TEXTS = ("status", "source", "split", "file", "group", "area", "lighting", "background", "image_id")
LISTS = ("nuisances", "labelled", "problems")
NUMBERS = ("mistake", "fire_score", "misses", "false_alarms")
BOX_ATTRIBUTES = {
    "origin": "StringField",
    "kind": "StringField",
    "heat_kw": "FloatField",
    "visible_fraction": "FloatField",
}
FOUND_COLOURS = ("#ff4d4d", "#4cc3ff", "#d98cff")
RANKS = {name: f"rank_{name.replace('-', '_')}" for name in VIEWS}


class Board:
    """One FiftyOne dataset, in the embedded database under `folder`. One process can open one folder."""

    def __init__(self, folder: Path, name: str, decisions_file: Path) -> None:
        os.environ.pop("FIFTYONE_DATABASE_URI", None)
        os.environ.update(FIFTYONE_DATABASE_DIR=str(folder), FIFTYONE_DO_NOT_TRACK="true")
        os.environ["FIFTYONE_DATABASE_VALIDATION"] = "false"  # it only warns that the pinned MongoDB is old
        import fiftyone as fo

        self.dataset = fo.load_dataset(name) if fo.dataset_exists(name) else fo.Dataset(name, persistent=True)
        self.samples, self.file = self.dataset._sample_collection, decisions_file
        self.faults: dict[str, str] = {}
        self._seen: dict[Any, Any] = {}

    def save(self) -> list[Decision]:
        """Bring back every edit. One that cannot be understood stays in the database, and is in `faults`."""
        return bring_back(self.file, self._edits({}))

    def save_recent(self) -> list[Decision]:
        """The same for the samples modified since the last call, which is cheap enough to do all the time."""
        touched = {"$expr": {"$ne": ["$last_modified_at", "$created_at"]}}
        now = {
            each["_id"]: each["last_modified_at"] for each in self.samples.find(touched, ["last_modified_at"])
        }
        recent = [key for key, time in now.items() if self._seen.get(key) != time]
        new = bring_back(self.file, self._edits({"_id": {"$in": recent}})) if recent else []
        self._seen = now
        return new

    def show(self, items: Sequence[Item], models: Sequence[str]) -> None:
        """Make the dataset hold these items, writing only those that differ. `save` comes first."""
        self._declare(models)
        wanted = {_stamp(item): item for item in items}
        # A sample that was decided on is written afresh, or it would restore a line taken out of git.
        decided = {decision.by for decision in decisions.read(self.file)}
        stale = []
        for sample in self.samples.find({}, ["stamp", "image_id"]):
            if _place(sample) in self.faults:
                wanted = {key: item for key, item in wanted.items() if item.record.id != sample["image_id"]}
            elif _place(sample) in decided or not wanted.pop(sample.get("stamp"), None):
                stale.append(sample["_id"])
        self.samples.delete_many({"_id": {"$in": stale}})
        if wanted:
            self.samples.insert_many(self._sample(item, stamp) for stamp, item in wanted.items())
        self.dataset.reload()

    def add_findings(self, items: Iterable[Item], model: str) -> None:
        """For samples that had none from this model. Nothing that a person may be editing is touched."""
        from pymongo import UpdateOne

        updates = [
            UpdateOne(
                {"image_id": item.record.id},
                {"$set": {**_judgement(item), _field(model): _found(item, model), "stamp": _stamp(item)}},
            )
            for item in items
        ]
        self.samples.bulk_write(updates)

    def forget_saved(self) -> None:
        """Drop the samples whose edits are in the file, which is from now on their only home."""
        decided = {decision.by for decision in decisions.read(self.file)} - set(self.faults)
        self.samples.delete_many(
            {"_id": {"$in": [each["_id"] for each in self.samples.find({}, []) if _place(each) in decided]}}
        )

    @contextmanager
    def served(self, port: int) -> Iterator[str]:
        """Run the App, and give the dataset's address in it."""
        import psutil
        from fiftyone.core.service import ServerService

        class Confined(ServerService):
            @property
            def command(self) -> list[str]:
                return [sys.executable, "-P", "-m", "curation.review.fiftyone_server", str(port)]

        service = Confined(port, address=LOOPBACK, do_not_track=True)
        try:
            yield f"http://{LOOPBACK}:{port}/datasets/{self.dataset.slug}"
        finally:
            # Asked to stop, the server waits for every open page to close. It holds no data of its own.
            for process in (service.child, *service.child.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def _edits(self, query: Mapping[str, Any]) -> Iterator[Edit]:
        for sample in self.samples.find({**query, "ticket": {"$ne": None}}, {MASKS: 0}):
            ticket = Ticket.model_validate_json(sample["ticket"])
            self.faults.pop(_place(sample), None)
            try:
                yield Edit(_place(sample), ticket, _state(sample, ticket))
            except UserError as error:
                self.faults[_place(sample)] = str(error)

    def _sample(self, item: Item, stamp: str) -> dict[str, Any]:
        record, ticket, now = item.record, item.ticket, datetime.now(UTC)
        sample = {
            "filepath": str(record.path.absolute()),
            "tags": [item.status] if item.status in (ACCEPTED, REJECTED, NO_FIRE) else [],
            "_media_type": "image",
            "_rand": 0.999 + int(stamp, 16) / 16 ** len(stamp) / 1000,
            "_dataset_id": self.dataset._doc.id,
            "created_at": now,
            "last_modified_at": now,
            "stamp": stamp,
            **_facts(item),
            **_judgement(item),
        }
        if not ticket:
            return sample
        own = {(box.label, decisions.rounded(box.xyxy)): box for box in record.boxes}
        labels = []
        for label in ticket.shown.boxes:
            extra: dict[str, Any] = {"origin": label.origin}
            if box := own.get(label.shape):
                extra |= {key: box.attributes[key] for key in BOX_ATTRIBUTES if key in box.attributes}
            labels.append(_detection(label.label, ticket.share(label.xyxy), **extra))
        # Apart from the labels, because the App will not let a box that has a mask be edited as a box.
        masks = [
            _detection(box.label, ticket.share(box.xyxy), mask=_mask(box.mask, box.xyxy))
            for box in record.boxes
            if box.mask
        ]
        rivals = [
            _detection(box.label, ticket.share(box.xyxy), origin=box.origin, version=f"{rival.by} {rival.id}")
            for rival in item.rivals
            if rival.verdict == "accepted"
            for box in rival.boxes
        ]
        return sample | {
            "metadata": {"_cls": "ImageMetadata", "width": record.width, "height": record.height},
            "ticket": ticket.model_dump_json(),
            LABELS: _detections(labels),
            MASKS: _detections(masks),
            RIVALS: _detections(rivals),
            **{_field(model): _found(item, model) for model in item.findings},
        }

    def _declare(self, models: Sequence[str]) -> None:
        """The fields, the saved views, the sidebar and what may be edited."""
        import fiftyone as fo

        dataset, found = self.dataset, list(map(_field, models))
        layout = repr((LAYOUT, found))
        if dataset.info.get("layout") == layout:
            return
        dataset.media_type = "image"
        for name in (LABELS, MASKS, RIVALS, *found):
            dataset.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
        for name, kind in BOX_ATTRIBUTES.items():
            dataset.add_sample_field(f"{LABELS}.detections.{name}", getattr(fo, kind))
        dataset.add_sample_field(f"{RIVALS}.detections.version", fo.StringField)
        for name in (*TEXTS, "ticket", "stamp"):
            dataset.add_sample_field(name, fo.StringField)
        for name in LISTS:
            dataset.add_sample_field(name, fo.ListField, subfield=fo.StringField)
        for name in (*NUMBERS, *RANKS.values()):
            dataset.add_sample_field(name, fo.FloatField)
        dataset.create_index("image_id")
        for name, rank in RANKS.items():
            view = dataset.match(fo.ViewField(rank) > 0).sort_by(
                [(rank, -1), ("group", 1)], create_index=False
            )
            dataset.save_view(name, view, description=VIEWS[name].description, overwrite=True)
        dataset.app_config.sidebar_groups = [
            fo.SidebarGroupDocument(
                name=name, paths=list(paths), expanded=name not in ("metadata", "internal")
            )
            for name, paths in {
                "tags": ["tags", "_label_tags"],
                "labels": [LABELS, *found, MASKS, RIVALS],
                "image": [*TEXTS, *LISTS],
                "model": NUMBERS,
                "metadata": [f"metadata.{key}" for key in fo.ImageMetadata._fields if key != "_cls"],
                "internal": [
                    "id",
                    "filepath",
                    "created_at",
                    "last_modified_at",
                    "ticket",
                    "stamp",
                    *RANKS.values(),
                ],
            }.items()
        ]
        colours = {LABELS: "#2ee66b", RIVALS: "#ffd23f"} | dict(
            zip(found, cycle(FOUND_COLOURS), strict=False)
        )
        dataset.app_config.color_scheme = fo.ColorScheme(
            opacity=0.6, fields=[{"path": path, "fieldColor": colour} for path, colour in colours.items()]
        )
        dataset.app_config.active_fields = fo.ActiveFields(paths=["tags", LABELS, *found[:1], RIVALS])
        schema = dataset.generate_label_schemas(LABELS, scan_samples=False)
        dataset.set_label_schemas({LABELS: schema | {"classes": list(CLASSES), "component": "radio"}})
        dataset.activate_label_schemas(LABELS)
        dataset.info["layout"] = layout
        dataset.save()


def _state(sample: Mapping[str, Any], ticket: Ticket) -> decisions.State:
    tags, marks, approved = _tags(sample), [], False
    for name, value in sample.items():
        if name in (LABELS, RIVALS) or name.startswith(FOUND):
            for box in (value or {}).get("detections") or ():
                own = _tags(box)
                approved |= ACCEPTED in own
                # What is not yet a label becomes one only by a person's tag.
                if REJECTED not in own and (name == LABELS or ACCEPTED in own) and box.get("bounding_box"):
                    marks.append(
                        Mark(box.get("label") or "", box["bounding_box"], box.get("origin") or DRAWN)
                    )
    state = ticket.state(_verdict(tags, approved), marks)
    # The tag stays on an image found empty before, so a fire drawn since then outranks it.
    was_empty = ticket.shown.verdict == "accepted" and not any(
        box.label == "fire" for box in ticket.shown.boxes
    )
    if NO_FIRE in tags and not (was_empty and any(box.label == "fire" for box in state.boxes)):
        return ticket.state(state.verdict, [mark for mark in marks if mark.label.lower() != "fire"], ["fire"])
    return state


def _verdict(tags: set[str], approved: bool) -> Verdict:
    return (
        "rejected"
        if REJECTED in tags
        else "accepted"
        if approved or tags & {ACCEPTED, NO_FIRE}
        else "unreviewed"
    )


def _tags(document: Mapping[str, Any]) -> set[str]:
    typed = (tag.strip().lower().replace("_", "-").replace(" ", "-") for tag in document.get("tags") or ())
    return {{"accept": ACCEPTED, "reject": REJECTED, "nofire": NO_FIRE}.get(tag, tag) for tag in typed}


def _place(sample: Mapping[str, Any]) -> str:
    return f"fiftyone:{sample['_id']}"


def _field(model: str) -> str:
    return FOUND + model.replace("-", "_").replace(".", "_")


def _facts(item: Item) -> dict[str, Any]:
    record = item.record
    sides = [f"{rival.verdict} in {rival.by} {rival.id}, {len(rival.boxes)} boxes" for rival in item.rivals]
    return {
        **{name: record.attributes.get(name) for name in (*TEXTS, *LISTS)},
        **{name: getattr(record, name) for name in ("source", "split", "group", "labelled")},
        "status": item.status,
        "file": file_of(record),
        "image_id": record.id,
        "problems": [*item.problems, *sides],
    }


def _judgement(item: Item) -> dict[str, float]:
    ranks = {RANKS[name]: view.rank(item) for name, view in VIEWS.items()}
    return {name: float(value) for name, value in (*item.measures.items(), *ranks.items())}


def _stamp(item: Item) -> str:
    found = {model: findings.confident() for model, findings in item.findings.items()}
    ticket = item.ticket and item.ticket.model_dump_json()
    shown = (
        str(item.record.path.absolute()),
        item.record.boxes,
        ticket,
        _facts(item),
        _judgement(item),
        found,
    )
    return hashlib.sha256(repr((LAYOUT, shown)).encode()).hexdigest()[:24]


def _found(item: Item, model: str) -> dict[str, Any]:
    assert item.ticket
    return _detections(
        _detection(label, item.ticket.share(xyxy), confidence=score, origin=f"proposal:{model}")
        for label, xyxy, score in item.findings[model].confident()
    )


def _detections(boxes: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {"_cls": "Detections", "detections": list(boxes)}


def _detection(label: str, xywh: Sequence[float], **extra: Any) -> dict[str, Any]:
    from bson import ObjectId

    return {
        "_id": ObjectId(),
        "_cls": "Detection",
        "attributes": {},
        "tags": [],
        "label": label,
        "bounding_box": xywh,
        **extra,
    }


def _mask(encoded: Mapping[str, Any], xyxy: Sequence[float]) -> bytes:
    """FiftyOne wants the part inside the box."""
    from fiftyone.core.utils import serialize_numpy_array
    from pycocotools import mask

    if isinstance(encoded["counts"], list):
        encoded = mask.frPyObjects(dict(encoded), *encoded["size"])
    x1, y1, x2, y2 = map(round, xyxy)
    return serialize_numpy_array(
        mask.decode(encoded)[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)].astype(bool, order="C")
    )
