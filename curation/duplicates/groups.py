"""Which records are one image, and which must stay in one split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from curation.dataset import CLASSES, Record
from curation.duplicates import search


def join_near_duplicates(
    records: Sequence[Record], thumbnails: Mapping[str, np.ndarray], similarity: float = search.SIMILARITY
) -> list[Record]:
    """The records, with groups merged where two real images are alike. Synthetic ones follow their group."""
    # In order of content, so that neither file names nor the order of sources can change the result.
    real = sorted((record for record in records if not record.synthetic), key=lambda record: record.id)
    stacked = np.array([thumbnails[record.id] for record in real])
    numbers = search.components(stacked, [record.group for record in real], similarity)
    # The same file may be in two groups, and too plain for its detail to say so.
    first: dict[str, int] = {}
    for position, record in enumerate(real):
        if (earlier := numbers[first.setdefault(record.id, position)]) != (own := numbers[position]):
            numbers[numbers == own] = earlier
    names: dict[int, str] = {}
    merged = {
        record.group: names.setdefault(number, record.id)
        for record, number in zip(real, numbers, strict=True)
    }
    return [replace(record, group=merged.get(record.group, record.group)) for record in records]


def merge_copies(records: Sequence[Record]) -> tuple[list[Record], list[tuple[Record, str]]]:
    """One record for each content, with the best that its copies know; and the rest, with why."""
    copies = defaultdict(list)
    for record in records:
        copies[record.id].append(record)
    kept, dropped = [], []
    for same in copies.values():
        if len(same) == 1:
            kept += same
            continue
        best = {name: max(same, key=lambda record: _knowledge(record, name)) for name in CLASSES}
        first = best["fire"]
        kept.append(
            replace(
                first,
                boxes=tuple(box for name in CLASSES for box in best[name].boxes if box.label == name),
                labelled=tuple(name for name in CLASSES if name in best[name].labelled),
                present=tuple(name for name in CLASSES if name in best[name].present),
            )
        )
        for record in same:
            if record is not first:
                disagrees = first.shows("fire") and record.shows("fire") is False
                reason = f"exact copy of {first.source}/{file_of(first)}"
                dropped.append((record, reason + (", which is labelled as fire" if disagrees else "")))
    return kept, dropped


def file_of(record: Record) -> str:
    """The name by which the user knows an image."""
    return record.attributes.get("file", record.path.name)


def _knowledge(record: Record, name: str) -> tuple[bool, bool, bool]:
    """Boxes beat a bare "it is there", which beats "it is not": missing a fire is the likelier mistake."""
    return any(box.label == name for box in record.boxes), bool(record.shows(name)), name in record.labelled
