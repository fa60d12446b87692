"""What a tool was shown of an image, kept in the tool beside it, so that an edit can be recognised."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from curation.dataset import CLASSES, Record
from curation.duplicates.groups import file_of
from curation.review import decisions
from curation.review.decisions import SOURCE, Corners, Decision, Label, State, Subject, Verdict
from stokehold_core.errors import UserError

DRAWN, EDITED = "drawn", "edited"
SAME_OBJECT_IOU = 0.5  # PASCAL VOC's, for a box that was drawn afresh or proposed, and not moved


class Mark(NamedTuple):
    """A box as a tool gives it back: x, y, width and height as shares of the image."""

    label: str
    xywh: Sequence[float]
    origin: str


class Ticket(Subject):
    original: State
    shown: State
    after: tuple[str, ...]

    def share(self, xyxy: Sequence[float]) -> list[float]:
        (x1, y1, x2, y2), (width, height) = xyxy, self.size
        return [x1 / width, y1 / height, (x2 - x1) / width, (y2 - y1) / height]

    def corners(self, xywh: Sequence[float]) -> tuple[float, ...]:
        (x, y, across, down), (width, height) = xywh, self.size
        return decisions.rounded((x * width, y * height, (x + across) * width, (y + down) * height))

    def boxes(self, marks: Iterable[Mark]) -> list[Label]:
        return list({box.shape: box for mark in marks if (box := self._label(mark))}.values())

    def marks(self) -> list[Mark]:
        return [Mark(box.label, self.share(box.xyxy), box.origin) for box in self.shown.boxes]

    def state(self, verdict: Verdict, marks: Iterable[Mark], complete: Iterable[str] = ()) -> State:
        """The labels as a person left them, who said that the classes in `complete` have no other boxes.

        Taking a fire's last box away does not say that: the image is then an unboxed fire. A class that
        lost only the boxes that review gave it is as its source had it.
        """
        boxes = self._inherit(self.boxes(marks))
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
        values: dict[str, Any] = self.model_dump(include=set(Subject.model_fields)) | state.model_dump()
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

    def _label(self, mark: Mark) -> Label | None:
        """None for a box with no area inside the image, such as a stray click leaves."""
        name = mark.label.strip().lower()
        if name not in CLASSES:
            raise UserError(f"a box on {self.file!r} is labelled {mark.label!r}: make it fire or smoke")
        xyxy, origin = self.corners(mark.xywh), SOURCE
        if (name, xyxy) not in {box.shape for box in self.original.boxes}:
            origin = EDITED if mark.origin == SOURCE else mark.origin
            xyxy = tuple(min(max(value, 0), limit) for value, limit in zip(xyxy, self.size * 2, strict=True))
            if xyxy[2] <= xyxy[0] or xyxy[3] <= xyxy[1]:
                return None
        return Label.model_validate({"label": name, "xyxy": xyxy, "origin": origin})


class Edit(NamedTuple):
    by: str
    ticket: Ticket
    state: State


def issue(record: Record, heads: Mapping[str, Sequence[Decision]]) -> Ticket:
    """For a record as its source labelled it. One in conflict is shown so; any decision settles it."""
    boxes = [{"label": box.label, "xyxy": box.xyxy} for box in record.boxes]
    original = shown = State.model_validate({"labelled": sorted(record.labelled), "boxes": boxes})
    if len(forced := decisions.in_force(record, heads)) == 1:
        shown = forced[0].state
    return Ticket(
        image=record.id,
        size=(record.width, record.height),
        source=record.source,
        file=file_of(record),
        original=original,
        shown=shown,
        after=tuple(each.id for each in heads.get(record.id, ())),
    )


def bring_back(path: Path, edits: Iterable[Edit]) -> list[Decision]:
    """Add the edits that are news to the file. Bringing the same edits back again adds nothing."""
    earlier = defaultdict(list)
    for decision in decisions.read(path):
        earlier[decision.by].append(decision)
    new = []
    for by, ticket, state in edits:
        own = decisions.standing(earlier[by]).get(ticket.image, [])
        if state.meaning == (own[0] if own else ticket.shown).meaning and len(own) < 2:
            continue
        after = tuple(each.id for each in own) or ticket.after
        new.append(ticket.model_copy(update={"after": after}).decision(state, by))
    decisions.append(path, new)
    return new


def area(xyxy: Sequence[float]) -> float:
    return max(xyxy[2] - xyxy[0], 0) * max(xyxy[3] - xyxy[1], 0)


def shared_area(one: Sequence[float], other: Sequence[float]) -> float:
    return area((*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:])))


def _iou(one: Corners, other: Corners) -> float:
    shared = shared_area(one, other)
    return shared and shared / (area(one) + area(other) - shared)
