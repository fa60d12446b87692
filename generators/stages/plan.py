"""Deals images to views and views to splits. Nothing in the plan of one image depends on the total count."""

import hashlib
from dataclasses import dataclass

import numpy as np

from curation.dataset import Split
from generators.settings import PlanSettings

_ROTATION: tuple[Split, ...] = ("train", "val", "test", "train", "train")  # 6:2:2, and all three early on


@dataclass(frozen=True)
class PlannedView:
    number: int
    split: Split
    images: int

    @property
    def name(self) -> str:
        return f"view-{self.number:06d}"

    @property
    def plate(self) -> str:
        return f"{self.name}.exr"


def planned_views(plan: PlanSettings) -> list[PlannedView]:
    return [
        PlannedView(number, _ROTATION[number % len(_ROTATION)], min(plan.images_per_view, plan.count - first))
        for number, first in enumerate(range(0, plan.count, plan.images_per_view))
    ]


def digest(*parts: object) -> str:
    """A short name for plain data, the same on every machine."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stream(*names: object) -> np.random.Generator:
    """Random numbers of their own for each purpose, so that one more draw in one shifts no other."""
    return np.random.default_rng(int(digest(*names), 16))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
