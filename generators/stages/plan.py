"""Assigns images to views and views to splits. The plan of one image never depends on the total count."""

from dataclasses import dataclass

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


def planned_view(number: int, images: int) -> PlannedView:
    return PlannedView(number, _ROTATION[number % len(_ROTATION)], images)


def planned_views(plan: PlanSettings) -> list[PlannedView]:
    return [
        planned_view(number, min(plan.images_per_view, plan.count - first))
        for number, first in enumerate(range(0, plan.count, plan.images_per_view))
    ]
