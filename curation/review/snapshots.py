"""An image's labels as a tool was given them. The tool keeps a copy, against which its edits are read."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from curation.dataset import CLASSES, Record
from curation.duplicates.groups import file_of
from curation.review import decisions
from curation.review.decisions import SOURCE, Corners, Decision, ImageReference, Label, State, Verdict
from stokehold_core.errors import UserError

DRAWN, EDITED = "drawn", "edited"
SAME_OBJECT_IOU = 0.5  # PASCAL VOC's, for a box that was drawn afresh or proposed, and not moved


class RelativeBox(NamedTuple):
    """A box as a tool gives it back: x, y, width and height as fractions of the image."""

    label: str
    xywh: Sequence[float]
    origin: str


class LabelSnapshot(ImageReference):
    """`original` is what the source said, and `shown` the same with the decisions in `after` applied.

    FiftyOne's samples and Label Studio's tasks hold it as JSON, under the key "ticket".
    """

    original: State
    shown: State
    after: tuple[str, ...]

    def to_relative(self, xyxy: Sequence[float]) -> list[float]:
        (x1, y1, x2, y2), (width, height) = xyxy, self.size
        return [x1 / width, y1 / height, (x2 - x1) / width, (y2 - y1) / height]

    def to_pixels(self, xywh: Sequence[float]) -> tuple[float, ...]:
        (x, y, across, down), (width, height) = xywh, self.size
        return decisions.rounded((x * width, y * height, (x + across) * width, (y + down) * height))

    def labels(self, edited: Iterable[RelativeBox]) -> list[Label]:
        return list({label.shape: label for box in edited if (label := self._label(box))}.values())

    def shown_boxes(self) -> list[RelativeBox]:
        return [RelativeBox(box.label, self.to_relative(box.xyxy), box.origin) for box in self.shown.boxes]

    def state(self, verdict: Verdict, edited: Iterable[RelativeBox], complete: Iterable[str] = ()) -> State:
        """The labels as a person left them, who said that the classes in `complete` have no other boxes.

        Taking a fire's last box away does not say that: the image is then an unboxed fire. A class that
        lost only the boxes that review gave it is as its source had it.
        """
        boxes = self._inherit(self.labels(edited))
        changed = {box.shape for box in boxes} ^ {box.shape for box in self.original.boxes}
        if verdict == "unreviewed" and not changed and not complete:
            return self.original
        ruled_out = {*complete, *filter(self.shown.rules_out, CLASSES)}
        lost = self.original.has_box("fire") and not any(box.label == "fire" for box in boxes)
        unboxed = {"fire"} - ruled_out if lost else set()
        labelled = {*self.original.labelled, *(label for label, _ in changed)}
        labelled |= {box.label for box in boxes if box.label in self.shown.labelled}
        return State.model_validate(
            {
                "verdict": "accepted" if verdict == "unreviewed" else verdict,
                "labelled": sorted((labelled | ruled_out) - unboxed),
                "boxes": sorted(boxes, key=lambda box: box.shape),
                "unboxed": sorted(unboxed),
            }
        )

    def decision(self, state: State, by: str, restores: str | None = None) -> Decision:
        values: dict[str, Any] = (
            self.model_dump(include=set(ImageReference.model_fields)) | state.model_dump()
        )
        values |= {"by": by, "after": self.after, "restores": restores}
        return Decision(id=hashlib.sha256(repr(values).encode()).hexdigest()[:12], **values)

    def _inherit(self, boxes: Collection[Label]) -> list[Label]:
        """Each of the source's boxes that is gone lives on in the new box that overlaps it most."""
        shapes = {box.shape for box in boxes}
        gone = [box for box in self.original.boxes if box.shape not in shapes]
        pairs = [
            (new, old) for new in boxes for old in gone if new.origin != SOURCE and new.label == old.label
        ]
        heirs: dict[Label, Corners] = {}
        for new, old in sorted(pairs, key=lambda pair: -_iou(pair[0].xyxy, pair[1].xyxy)):
            least = 0 if new.origin == EDITED else SAME_OBJECT_IOU
            if _iou(new.xyxy, old.xyxy) > least and new not in heirs and old.xyxy not in heirs.values():
                heirs[new] = old.xyxy
        return [box.model_copy(update={"was": heirs.get(box)}) for box in boxes]

    def _label(self, edited: RelativeBox) -> Label | None:
        """None for a box with no area inside the image, such as a stray click leaves."""
        name = edited.label.strip().lower()
        if name not in CLASSES:
            raise UserError(f"a box on {self.file!r} is labelled {edited.label!r}: make it fire or smoke")
        xyxy, origin = self.to_pixels(edited.xywh), SOURCE
        if (name, xyxy) not in {box.shape for box in self.original.boxes}:
            origin = EDITED if edited.origin == SOURCE else edited.origin
            xyxy = tuple(min(max(value, 0), limit) for value, limit in zip(xyxy, self.size * 2, strict=True))
            if xyxy[2] <= xyxy[0] or xyxy[3] <= xyxy[1]:
                return None
        return Label.model_validate({"label": name, "xyxy": xyxy, "origin": origin})


class Edit(NamedTuple):
    """The annotation named `by` turned the labels of the snapshot into `state`."""

    by: str
    snapshot: LabelSnapshot
    state: State


def take_snapshot(record: Record, latest: Mapping[str, Sequence[Decision]]) -> LabelSnapshot:
    """For a record as its source labelled it. One in conflict is shown so; any decision settles it."""
    boxes = [{"label": box.label, "xyxy": box.xyxy} for box in record.boxes]
    original = shown = State.model_validate({"labelled": sorted(record.labelled), "boxes": boxes})
    if len(current := decisions.in_force(record, latest)) == 1:
        shown = current[0].state
    return LabelSnapshot(
        image=record.id,
        size=(record.width, record.height),
        source=record.source,
        file=file_of(record),
        original=original,
        shown=shown,
        after=tuple(each.id for each in latest.get(record.id, ())),
    )


def save_edits(path: Path, edits: Iterable[Edit]) -> list[Decision]:
    """Add to the decisions file the edits that change something. The same edits again add nothing."""
    earlier = defaultdict(list)
    for decision in decisions.read(path):
        earlier[decision.by].append(decision)
    new = []
    for by, snapshot, state in edits:
        own = decisions.latest_by_image(earlier[by]).get(snapshot.image, [])
        if state.meaning == (own[0] if own else snapshot.shown).meaning and len(own) < 2:
            continue
        after = tuple(each.id for each in own) or snapshot.after
        new.append(snapshot.model_copy(update={"after": after}).decision(state, by))
    decisions.append(path, new)
    return new


def area(xyxy: Sequence[float]) -> float:
    return max(xyxy[2] - xyxy[0], 0) * max(xyxy[3] - xyxy[1], 0)


def shared_area(one: Sequence[float], other: Sequence[float]) -> float:
    return area((*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:])))


def _iou(one: Corners, other: Corners) -> float:
    shared = shared_area(one, other)
    return shared and shared / (area(one) + area(other) - shared)
