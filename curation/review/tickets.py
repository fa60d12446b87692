"""What a tool was shown of an image, kept in the tool beside it, so that an edit can be recognised."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from curation.dataset import CLASSES, Record
from curation.errors import UserError
from curation.groups import file_of
from curation.review import decisions
from curation.review.decisions import SOURCE, Decision, Label, State, Subject, Verdict

DRAWN, EDITED = "drawn", "edited"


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

    def state(self, verdict: Verdict, marks: Iterable[Mark], complete: Iterable[str] = ()) -> State:
        """The labels as a person left them. A class is complete if it was, or if its boxes changed."""
        boxes = list({box.shape: box for mark in marks if (box := self._label(mark))}.values())
        changed = {box.shape for box in boxes} ^ {box.shape for box in self.original.boxes}
        labelled = {*self.shown.labelled, *complete, *(label for label, _ in changed)}
        if verdict == "unreviewed":
            if not changed and not complete:
                return self.original
            verdict = "accepted"
        return State.model_validate(
            {
                "verdict": verdict,
                "labelled": sorted(labelled),
                "boxes": sorted(boxes, key=lambda box: box.shape),
            }
        )

    def _label(self, mark: Mark) -> Label | None:
        """None for a box with no area inside the image, such as a stray click leaves."""
        name = mark.label.strip().lower()
        if name not in CLASSES:
            raise UserError(f"a box on {self.file!r} is labelled {mark.label!r}: make it fire or smoke")
        (x, y, across, down), (width, height) = mark.xywh, self.size
        xyxy = decisions.rounded((x * width, y * height, (x + across) * width, (y + down) * height))
        origin = SOURCE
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
        shown = State(verdict=forced[0].verdict, labelled=forced[0].labelled, boxes=forced[0].boxes)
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
        values: dict[str, Any] = ticket.model_dump(include=set(Subject.model_fields)) | state.model_dump()
        values |= {"by": by, "after": tuple(each.id for each in own) or ticket.after}
        new.append(Decision(id=hashlib.sha256(repr(values).encode()).hexdigest()[:12], **values))
    decisions.append(path, new)
    return new
