"""One FiftyOne dataset, kept in step with the decisions file, which is the only home of a decision."""

import secrets
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from curation.review import decisions
from curation.review.catalogue import Item
from curation.review.decisions import Decision
from curation.review.fiftyone import samples, tags
from curation.review.fiftyone.actions import Action, Change, Screen
from curation.review.fiftyone.dataset import lay_out, open_dataset
from curation.review.fiftyone.history import History
from curation.review.fiftyone.messages import NOT_SAVED, SAVED, UNCHANGED, UNDONE, Message, confirmed, refused
from curation.review.fiftyone.samples import Document
from stokehold_core.errors import UserError

TOOL = "fiftyone:"
# FiftyOne notes the time of every edit in the first. We copy it to the second once the edit is dealt with.
EDITED = {"$expr": {"$ne": ["$last_modified_at", "$created_at"]}}


class SampleChange(NamedTuple):
    sample: Document
    change: Change | None = None
    refusal: str = ""


class SyncedDataset:
    """Not for several threads: the server calls it between requests, so no edit comes in the middle."""

    def __init__(self, folder: Path, name: str, decisions_file: Path, items: Sequence[Item]) -> None:
        self.dataset, self.file = open_dataset(folder, name), decisions_file
        self.samples = self.dataset._sample_collection
        self.items = {item.record.id: item for item in items}
        self._changed: set[Any] = set()
        self._explained: set[tuple[str, str]] = set()

    def recover(self) -> list[Message]:
        """Save the edits that a killed run left in the database. Comes before `populate`."""
        decided = decisions.read(self.file)
        written = datetime.fromtimestamp(self.file.stat().st_mtime if decided else 0, UTC)
        # The first release never marked a sample as dealt with, and named its decisions after the sample.
        own = {each.by: each.id for each in decided}
        left = []
        for sample in self.samples.find({**EDITED, "image_id": {"$in": list(self.items)}}):
            if (last := own.get(f"{TOOL}{sample['_id']}")) is None:
                left.append(sample)
            elif sample["last_modified_at"].replace(tzinfo=UTC) > written:
                snapshot = samples.snapshot_of(sample).model_copy(update={"after": (last,)})
                left.append(sample | {"ticket": snapshot.model_dump_json()})
        return self._save(left)

    def populate(self, models: Sequence[str]) -> None:
        """Make the dataset hold the items, writing only those that differ."""
        lay_out(self.dataset, models)
        wanted = {samples.stamp(item): item for item in self.items.values()}
        self.samples.delete_many(EDITED)
        stale = [
            each["_id"]
            for each in self.samples.find({}, ["stamp"])
            if not wanted.pop(each.get("stamp"), None)
        ]
        self.samples.delete_many({"_id": {"$in": stale}})
        self._insert(wanted.items())

    def show_predictions(self, items: Iterable[Item], model: str) -> None:
        """A model's boxes on these items, and every rank. Nothing that a person may be editing is touched."""
        field, fresh = samples.found_field(model), {item.record.id for item in items}
        self._update(
            (
                {"image_id": name},
                samples.model_fields(item)
                | ({field: samples.box_fields(item)[field]} if name in fresh else {})
                | {"stamp": ""},
            )
            for name, item in self.items.items()
        )

    def save_edits(self) -> list[Message]:
        """Make decisions of the tags and the drawing since the last call. Cheap, when there are none."""
        messages = self._save(list(self.samples.find(EDITED)))
        if self.samples.estimated_document_count() < len(self.items):
            there = set(self.samples.distinct("image_id"))
            gone = [item for name, item in self.items.items() if name not in there]
            self._insert((samples.stamp(item), item) for item in gone)
            messages += [refused(item, "deleting it decides nothing. Press “Reject image”") for item in gone]
        return messages

    def act(
        self,
        action: Action,
        ids: Sequence[str],
        boxes: Collection[str] = (),
        shown: Collection[str] | None = None,
    ) -> list[Message]:
        """On the samples with these ids. `boxes` are the selected ones, and `shown` the visible fields."""
        from bson import ObjectId

        changes = []
        for sample in self.samples.find({"_id": {"$in": list(map(ObjectId, ids))}}):
            try:
                changes.append(SampleChange(sample, action(self._screen(sample, boxes, shown))))
            except UserError as error:
                changes.append(SampleChange(sample, refusal=str(error)))
        if messages := self._commit(changes):
            return messages
        return [Message(NOT_SAVED, "", "first select images in the grid, or open one.")]

    def undo(self, ids: Sequence[str]) -> list[Message]:
        """The last decision on each of these samples or, with none, the last click."""
        history = History(decisions.read(self.file))
        if not ids:
            images = history.last_click(
                [item.snapshot for item in self.items.values() if item.snapshot], TOOL
            )
            ids = [str(each["_id"]) for each in self.samples.find({"image_id": {"$in": images}}, [])]
        return self.act(history.undo, ids) if ids else [Message(UNCHANGED, "", "there is nothing to undo.")]

    def changed(self, most: int) -> list[Document]:
        """Samples that were written again since the last call, for the pages that show them."""
        ids, self._changed = list(self._changed)[:most], set()
        return list(self.samples.find({"_id": {"$in": ids}}))

    def _screen(
        self, sample: Document, boxes: Collection[str] = (), shown: Collection[str] | None = None
    ) -> Screen:
        item = self.items[sample["image_id"]]
        if not item.snapshot or not sample.get("ticket"):
            raise UserError(f"it was set aside ({'; '.join(item.problems)}), and takes no decision")
        return samples.screen_of(sample, item, boxes, shown)

    def _save(self, edited: Sequence[Document]) -> list[Message]:
        if not edited:
            return []
        edited = [sample for sample in edited if sample.get("image_id") in self.items]
        history, changes = History(decisions.read(self.file)), []
        for sample in edited:
            try:
                changes.append(SampleChange(sample, tags.change_of(sample, self._screen(sample), history)))
            except UserError as error:
                changes.append(SampleChange(sample, refusal=str(error)))
        idle = [message for sample in edited for message in self._explain_tags(sample)]
        return idle + self._commit(changes)

    def _explain_tags(self, sample: Document) -> list[Message]:
        name = sample["image_id"]
        new = sorted(tag for tag in tags.idle_tags(sample) if (name, tag) not in self._explained)
        self._explained |= {(name, tag) for tag in tags.idle_tags({"tags": tags.own_tags(sample)})}
        text = "the tag `{}` decides nothing. Those that do are `accepted`, `rejected` and `no-fire`"
        return [refused(self.items[name], text.format(tag)) for tag in new]

    def _commit(self, changes: Sequence[SampleChange]) -> list[Message]:
        """One click: its decisions go to the file, and then the samples are written as the file has them."""
        click = TOOL + secrets.token_hex(6)
        new = {made.image: made for each in changes if (made := self._decision(each, click))}
        try:
            decisions.append(self.file, list(new.values()))
        except OSError as error:
            changes = [
                SampleChange(each.sample, refusal=f"cannot write {self.file} ({error.strerror})")
                for each in changes
            ]
        latest = decisions.latest_by_image(decisions.read(self.file))
        messages = []
        for each in changes:
            item = self.items[each.sample["image_id"]]
            if item.snapshot:
                item.apply_decisions(latest)
            if each.refusal:
                messages.append(refused(item, each.refusal))
            elif each.change:
                outcome = UNDONE if each.change.restores else SAVED if item.record.id in new else UNCHANGED
                messages.append(confirmed(item, outcome, each.change.note))
        self._update(({"_id": each.sample["_id"]}, self._rewritten(each.sample)) for each in changes)
        self._changed |= {each.sample["_id"] for each in changes}
        return messages

    def _decision(self, edit: SampleChange, click: str) -> Decision | None:
        if not edit.change:
            return None
        snapshot, (state, _, restores) = samples.snapshot_of(edit.sample), edit.change
        is_new = state != snapshot.shown or restores or self.items[snapshot.image].conflicting
        return snapshot.decision(state, click, restores) if is_new else None

    def _rewritten(self, sample: Document) -> dict[str, Any]:
        item, now = self.items[sample["image_id"]], datetime.now(UTC)
        values: dict[str, Any] = {**samples.status_fields(item), **samples.box_fields(item), "stamp": ""}
        values["tags"] += tags.own_tags(sample)
        if item.snapshot and tags.labels_are_as_shown(sample, item.snapshot):
            del values[samples.LABELS]  # a person may still be drawing them
            return values | {"created_at": sample["last_modified_at"]}
        # The new time makes the App refuse a drawing that began from the boxes as they were.
        return values | {"created_at": now, "last_modified_at": now}

    def _update(self, pairs: Iterable[tuple[Document, Document]]) -> None:
        from pymongo import UpdateOne

        if updates := [UpdateOne(which, {"$set": values}) for which, values in pairs]:
            self.samples.bulk_write(updates)

    def _insert(self, stamped: Iterable[tuple[str, Item]]) -> None:
        now = datetime.now(UTC)
        own = {
            "_media_type": "image",
            "_dataset_id": self.dataset._doc.id,
            "created_at": now,
            "last_modified_at": now,
        }
        for batch in batched(stamped, 1000):
            self.samples.insert_many(
                own
                | {"stamp": stamp, "_rand": 0.999 + int(stamp, 16) / 16 ** len(stamp) / 1000}
                | samples.fields(item)
                for stamp, item in batch
            )
        self.dataset.reload()
