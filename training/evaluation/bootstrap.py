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
    return np.vstack([np.ones(len(records)), drawn[:, groups]]).astype(np.float32)


def share(weights: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """The weighted share of true flags in each row; NaN where nothing was drawn."""
    with np.errstate(invalid="ignore"):
        return (weights * flags).sum(1) / weights.sum(1)


def estimate(rows: np.ndarray, groups: int) -> Estimate | None:
    """None when the score is undefined on the data itself."""
    if np.isnan(rows[0]):
        return None
    interval = [percent(bound) for bound in np.nanpercentile(rows, [2.5, 97.5])] if groups > 1 else None
    return Estimate(percent(rows[0]), interval)


def percent(fraction: float) -> float:
    return round(100 * float(fraction), 2)
