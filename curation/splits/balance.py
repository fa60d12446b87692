"""Changing the make-up of the training split, by repeating or dropping images."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from curation.dataset import Record
from curation.settings import BalanceSettings
from curation.splits.hashing import chance
from stokehold_core.errors import UserError

# COCO's limits of 32 and 96 pixels, as shares of a 640-pixel image, so that they hold at any size.
SMALL, MEDIUM = 32 / 640, 96 / 640
_FITTING_ROUNDS = 100


def flame_size(record: Record) -> str | None:
    """The size of the image's largest flame, if it has a boxed one."""
    flames = [box.xyxy for box in record.boxes if box.label == "fire" and not box.crowd]
    areas = [(x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in flames]
    if not areas:
        return None
    side = (max(areas) / (record.width * record.height)) ** 0.5
    return "small" if side < SMALL else "medium" if side < MEDIUM else "large"


def balance(records: Sequence[Record], settings: BalanceSettings) -> tuple[list[Record], list[Record]]:
    """The records, with repeats under new ids, and those dropped. Only labelled training images change."""
    cells = defaultdict(list)
    for record in records:
        if record.split == "train" and (fire := record.shows("fire")) is not None:
            cells[fire, record.synthetic, flame_size(record)].append(record.id)
    if not (targets := _targets(settings, list(cells))):
        return list(records), []
    counts = np.array([len(ids) for ids in cells.values()], float)
    weights = _fit(list(cells), counts, targets) / counts
    weights = (
        weights / weights.max()
        if settings.method == "drop"
        else np.minimum(weights / weights.min(), settings.max_repeats)
    )
    uses: dict[str, int] = {}
    for ids, weight in zip(cells.values(), weights, strict=True):
        each, extra = divmod(round(len(ids) * weight), len(ids))
        uses |= {
            uid: each + (rank < extra)
            for rank, uid in enumerate(sorted(ids, key=lambda x: chance(f"balance {x}")))
        }
    kept = [
        replace(record, id=f"{record.id}-r{use}", attributes={**record.attributes, "repeat_of": record.id})
        if use
        else record
        for record in records
        for use in range(uses.get(record.id, 1))
    ]
    return kept, [record for record in records if uses.get(record.id) == 0]


def originals(records: Sequence[Record]) -> list[Record]:
    """The records without the repeats and augmented copies of those among them."""
    ids = {record.id for record in records}
    return [
        record
        for record in records
        if ids.isdisjoint({record.attributes.get(mark) for mark in ("repeat_of", "copy_of")} - {record.id})
    ]


def _targets(settings: BalanceSettings, cells: Sequence[tuple]) -> dict[int, Mapping[Hashable, float]]:
    """For each axis of a cell's key that is to be balanced, the share of each value."""
    targets: dict[int, Mapping[Hashable, float]] = {}
    for axis, name in enumerate(("fire", "synthetic")):
        if (share := getattr(settings, f"{name}_share")) is not None:
            if len({cell[axis] for cell in cells}) < 2:
                raise UserError(f"curate.balance.{name}_share needs both {name} and other training images")
            targets[axis] = {True: share, False: 1 - share}
    if settings.flame_sizes and (sizes := {cell[2] for cell in cells} - {None}):
        targets[2] = dict.fromkeys(sizes, 1 / len(sizes))
    return targets


def _fit(
    cells: Sequence[tuple], counts: np.ndarray, targets: Mapping[int, Mapping[Hashable, float]]
) -> np.ndarray:
    """Iterative proportional fitting: the totals nearest to `counts` that meet all the shares at once."""
    totals = counts.copy()
    for _ in range(_FITTING_ROUNDS):
        for axis, shares in targets.items():
            members = {value: np.array([cell[axis] == value for cell in cells]) for value in shares}
            total = sum(totals[chosen].sum() for chosen in members.values())
            for value, chosen in members.items():
                totals[chosen] *= total * shares[value] / totals[chosen].sum()
    return totals
