"""What the reviewer is told of each click."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from curation.duplicates.groups import file_of
from curation.review.catalogue import Item

SAVED, UNDONE, UNCHANGED, NOT_SAVED = "Saved", "Undone", "Unchanged", "Not saved"
FIRE_WITHOUT_BOX = {True: ": fire, unboxed", False: ": no fire", None: ": no label"}


class Message(NamedTuple):
    outcome: str
    about: str  # an image's name, or nothing
    text: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


def refused(item: Item, why: str) -> Message:
    return Message(NOT_SAVED, _name(item), f"{why}.")


def confirmed(item: Item, outcome: str, note: str) -> Message:
    return Message(outcome, _name(item), f"{_describe(item)}. {note}".strip())


def merged(messages: Sequence[Message], most: int) -> list[Message]:
    """One for all the images that fared alike, with what was not saved first."""
    alike = defaultdict(list)
    for outcome, about, text in sorted(messages, key=lambda message: message.outcome != NOT_SAVED):
        alike[outcome, text].append(about)
    few = [
        Message(outcome, names[0] if len(names) == 1 else f"{len(names):,} images", text)
        for (outcome, text), names in alike.items()
    ]
    return few if len(few) <= most else [*few[:most], Message("", "", "The terminal lists the other images.")]


def badge(item: Item) -> str:
    """The status, and what the labels say of fire where no box shows it."""
    record = item.record
    if item.status not in ("unreviewed", "accepted") or any(box.label == "fire" for box in record.boxes):
        return item.status
    return item.status + FIRE_WITHOUT_BOX[record.shows("fire")]


def _name(item: Item) -> str:
    return f"{item.record.source} {file_of(item.record)!r}"


def _describe(item: Item) -> str:
    if item.status == "rejected":
        return "rejected, and left out of the dataset"
    if item.status == "conflict":
        return "in conflict with a decision made elsewhere meanwhile. Decide again"
    counts = Counter(box.label for box in item.record.boxes)
    boxes = " and ".join(f"{count} {name} box{'es' * (count > 1)}" for name, count in sorted(counts.items()))
    return badge(item).replace(":", ",") + (f", with {boxes}" if boxes else "")
