"""What people decided about images: a text file in git that is only ever added to.

Each line is one decision on one image, and names the decisions that its maker saw and replaces. So two
edits made in ignorance of each other, in two tools or on two branches, both stand, and show as a conflict.
"""

import errno
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import ValidationError, field_validator

from curation.dataset import Box, Record
from curation.settings import ClassName
from stokehold_core.errors import UserError
from stokehold_core.section import Section

FORMAT_VERSION = 2
HEADER = json.dumps({"format_version": FORMAT_VERSION}) + "\n"
SOURCE = "source"
REJECTED = "rejected in review"
CONFLICT = "review decisions conflict; settle it in `stokehold review`"

Verdict = Literal["unreviewed", "accepted", "rejected"]
Corners = tuple[float, float, float, float]


class Label(Section):
    """`origin` is "source", "edited" (the source's, changed), "drawn", or "proposal:MODEL" (and accepted).

    `was` is the source's box that this one stands in for, and whose mask and attributes it keeps.
    """

    label: ClassName
    xyxy: Corners
    origin: str = SOURCE
    was: Corners | None = None

    @field_validator("xyxy")
    @classmethod
    def _has_area(cls, xyxy: tuple[float, ...]) -> tuple[float, ...]:
        x1, y1, x2, y2 = rounded(xyxy)
        if x2 < x1 or y2 < y1:
            raise ValueError("must be x1, y1, x2, y2")
        return x1, y1, x2, y2

    @property
    def shape(self) -> tuple[str, tuple[float, ...]]:
        return self.label, self.xyxy


class State(Section):
    """An image's labels. For a class in `labelled` they are complete: no box means none in the image.

    A class in `unboxed` is still in the image, although its boxes were taken away.
    """

    verdict: Verdict = "unreviewed"
    labelled: tuple[ClassName, ...] = ()
    boxes: tuple[Label, ...] = ()
    unboxed: tuple[ClassName, ...] = ()

    def has_box(self, name: str) -> bool:
        return any(box.label == name for box in self.boxes)

    def rules_out(self, name: str) -> bool:
        return name in self.labelled and not self.has_box(name)

    @property
    def meaning(self) -> tuple:
        """What two decisions must share to agree."""
        if self.verdict != "accepted":
            return (self.verdict,)
        return frozenset(self.labelled), frozenset(box.shape for box in self.boxes), frozenset(self.unboxed)


class ImageReference(Section):
    """An image. Only `image` (its id) and `size` identify it; the rest is for people."""

    image: str
    size: tuple[int, int]
    source: str
    file: str


class Decision(State, ImageReference):
    """`by` is the click or the annotation that made it; `after` has the ids of the decisions it replaces.

    An undo has in `restores` the id of the decision that it brings back, or "source".
    """

    id: str
    by: str
    after: tuple[str, ...] = ()
    restores: str | None = None

    @property
    def state(self) -> State:
        return State(**{name: getattr(self, name) for name in State.model_fields})


@dataclass
class Outcome:
    records: list[Record] = field(default_factory=list)
    dropped: list[tuple[Record, str]] = field(default_factory=list)
    conflicts: dict[str, list[Decision]] = field(default_factory=dict)
    stale: list[Decision] = field(default_factory=list)  # their images have changed or gone
    applied: dict[str, Decision] = field(default_factory=dict)

    def summary(self) -> list[str]:
        """A line of counts, then a line for each decision that needs attention."""
        verdicts = [decision.verdict for decision in self.applied.values()]
        lines = [
            f"Review: {verdicts.count('accepted'):,} accepted, {verdicts.count('rejected'):,} rejected, "
            f"{len(self.conflicts):,} in conflict, {len(self.stale):,} on images that have changed or gone."
        ]
        for conflicting in self.conflicts.values():
            first = conflicting[0]
            sides = " against ".join(f"{each.verdict} in {each.by.partition(':')[0]}" for each in conflicting)
            lines.append(f"  conflict, left out until settled: {first.source} {first.file!r}: {sides}")
        return lines + [f"  kept but not applied: {each.source} {each.file!r}" for each in self.stale]


def rounded(xyxy: Iterable[float]) -> tuple[float, ...]:
    """To a hundredth of a pixel, which the tools' own units carry there and back unchanged."""
    return tuple(round(float(value), 2) + 0.0 for value in xyxy)


def read(path: Path) -> list[Decision]:
    if not path.exists():
        return []
    decisions: dict[str, Decision] = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            values = json.loads(line) if line.strip() else {"format_version": FORMAT_VERSION}
            if "format_version" not in values:
                decision = Decision.model_validate(values)
                if decisions.setdefault(decision.id, decision) != decision:
                    raise UserError(f"{path}:{number}: an earlier line has the same id but differs; keep one")
            elif values["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer Stokehold: upgrade")
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"{path}:{number}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
        except (ValueError, TypeError):
            raise UserError(
                f"{path}:{number}: not a decision. It takes one JSON object a line, in UTF-8; after a merge, "
                "keep both sides' lines and delete the markers"
            ) from None
    return list(decisions.values())


def append(path: Path, decisions: Sequence[Decision]) -> None:
    """One write to the file's end, so that nothing already there can be lost, whoever else is writing."""
    if not decisions:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        file.seek(0)
        there = file.read()
        lines = [] if there[-1:] in (b"", b"\n") else ["\n"]
        lines += [] if HEADER.strip().encode() in there else [HEADER]
        lines += [f"{json.dumps(each.model_dump(exclude_none=True))}\n" for each in decisions]
        text = "".join(lines).encode()
        if (written := file.write(text)) < len(text):  # half a line would make the whole file unreadable
            file.truncate(file.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        os.fsync(file.fileno())


def latest_by_image(decisions: Sequence[Decision]) -> dict[str, list[Decision]]:
    """Each image's decisions that nothing has replaced, whatever the order of the lines."""
    replaced = {earlier for decision in decisions for earlier in decision.after}
    latest = defaultdict(list)
    for decision in sorted(decisions, key=lambda decision: decision.id):
        if decision.id not in replaced:
            latest[decision.image].append(decision)
    return dict(latest)


def in_force(record: Record, latest: Mapping[str, Sequence[Decision]]) -> list[Decision]:
    """None, one, or several that conflict."""
    fitting = (each for each in latest.get(record.id, ()) if each.size == (record.width, record.height))
    return list({each.meaning: each for each in fitting if each.verdict != "unreviewed"}.values())


def apply(records: Sequence[Record], decisions: Sequence[Decision]) -> Outcome:
    latest, outcome = latest_by_image(decisions), Outcome()
    for record in records:
        match in_force(record, latest):
            case []:
                outcome.records.append(record)
            case [decision]:
                outcome.applied[record.id] = decision
                if decision.verdict == "rejected":
                    outcome.dropped.append((record, REJECTED))
                else:
                    outcome.records.append(corrected(record, decision))
            case conflicting:
                outcome.conflicts[record.id] = conflicting
                outcome.dropped.append((record, CONFLICT))
    # A fire that was found in a background is, unboxed, in every image composed from it.
    spoiled = {record.id for record, _ in outcome.dropped}
    spoiled |= {record.id for record in outcome.records if record.role == "background" and record.boxes}
    composed = [record for record in outcome.records if record.attributes.get("photograph") in spoiled]
    outcome.dropped += [(record, "its background photograph did not pass review") for record in composed]
    outcome.records = [each for each in outcome.records if each.attributes.get("photograph") not in spoiled]
    here = {(record.id, (record.width, record.height)) for record in records}
    outcome.stale = [
        each
        for of_image in latest.values()
        for each in of_image
        if (each.image, each.size) not in here and each.verdict != "unreviewed"
    ]
    return outcome


def corrected(record: Record, state: State) -> Record:
    """A box of the source's keeps its mask and attributes, moved or not."""
    own = {(box.label, rounded(box.xyxy)): box for box in record.boxes}
    boxes = [box for box in record.boxes if box.label not in (*state.labelled, *state.unboxed)]
    for label in state.boxes:
        if label.label in state.labelled:
            box = own.get((label.label, label.was or label.xyxy), Box(label.label, label.xyxy))
            xyxy = label.xyxy if label.was else box.xyxy
            boxes.append(replace(box, xyxy=xyxy, attributes={**box.attributes, "origin": label.origin}))
    return replace(
        record,
        boxes=tuple(boxes),
        labelled=tuple(sorted({*record.labelled, *state.labelled} - {*state.unboxed})),
        present=tuple(
            name for name in dict.fromkeys((*record.present, *state.unboxed)) if name not in state.labelled
        ),
        attributes={**record.attributes, "review": "no-fire" if state.rules_out("fire") else "accepted"},
    )
