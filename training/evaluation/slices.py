"""The ways in which fires are sorted, to show which kinds a model misses."""

import math
from bisect import bisect_right

from curation.dataset import Box, Record
from curation.splits.balance import MEDIUM, SMALL

SIZE_LIMITS, SIZE_NAMES = (SMALL, MEDIUM), ("small", "medium", "large")
VISIBLE_LIMITS, VISIBLE_NAMES = (0.5, 0.9), ("mostly hidden", "partly hidden", "in full view")
TITLES = ("flame size", "fire kind", "lighting", "occlusion")
_ORDER = {name: index for names in (SIZE_NAMES, VISIBLE_NAMES) for index, name in enumerate(names)}


def slices_of(record: Record, box: Box) -> dict[str, str]:
    """The box's value under each title that its source recorded."""
    x1, y1, x2, y2 = box.xyxy
    size = math.sqrt((x2 - x1) * (y2 - y1) / (record.width * record.height))
    visible = box.attributes.get("visible_fraction")
    values = (
        SIZE_NAMES[bisect_right(SIZE_LIMITS, size)],
        box.attributes.get("kind"),
        record.attributes.get("lighting"),
        None if visible is None else VISIBLE_NAMES[bisect_right(VISIBLE_LIMITS, visible)],
    )
    return {title: str(value) for title, value in zip(TITLES, values, strict=True) if value is not None}


def nuisances_of(record: Record) -> list[str]:
    """What might be taken for fire in the image; nothing when its source does not say."""
    if "nuisances" not in record.attributes:
        return []
    return [str(name) for name in record.attributes["nuisances"]] or ["none"]


def in_order(values: set[str]) -> list[str]:
    return sorted(values, key=lambda value: (_ORDER.get(value, 0), value))
