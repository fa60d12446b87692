"""Intervals by resampling whole groups, since the frames of one scene succeed or fail together.

A resample is a row of weights, one per record. Row 0 is all ones, so one formula gives the score too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from curation.dataset import Record


class Estimate(NamedTuple):
    """In percent. The 95% interval is None when there is only one group to resample."""

    value: float
    interval: list[float] | None


def group_weights(records: Sequence[Record], resamples: int, random: np.random.Generator) -> np.ndarray:
    """(1 + resamples, records): how many times each record's group was drawn."""
    names, groups = np.unique([record.group for record in records], return_inverse=True)
    drawn = random.multinomial(len(names), np.full(len(names), 1 / len(names)), resamples)
    return np.vstack([np.ones(len(names)), drawn], dtype=np.float32).take(groups, 1)


def share(weights: np.ndarray, images: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """In each row, the weighted share of true flags, each of which belongs to one of `images`; or NaN."""
    true, every = (np.bincount(part, minlength=weights.shape[1]) for part in (images[flags], images))
    with np.errstate(invalid="ignore"):
        return weights @ true.astype(weights.dtype) / (weights @ every.astype(weights.dtype))


def estimate(rows: np.ndarray, groups: int) -> Estimate | None:
    """None when the score is undefined on the data itself."""
    if np.isnan(rows[0]):
        return None
    interval = [percent(bound) for bound in np.nanpercentile(rows, [2.5, 97.5])] if groups > 1 else None
    return Estimate(percent(rows[0]), interval)


def percent(fraction: float) -> float:
    return round(100 * float(fraction), 2)
