"""What every format's reader gives back: labels as they were written, not yet checked against the images."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal

Corners = tuple[float, float, float, float]
NO_IMAGE = "its image is missing, or more than one has that name"


@dataclass(frozen=True, slots=True)
class Problem:
    """An image, box or label that was set aside, or a note on something that was kept."""

    kind: Literal["image", "box", "label", "note"]
    file: str
    reason: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.reason}"


@dataclass(frozen=True, slots=True)
class RawBox:
    """`name` is the source's own class name, or empty if unreadable. Without `xyxy`, `fault` says why."""

    name: str
    xyxy: Corners | None
    file: str
    line: int | None = None
    fault: str = "a coordinate is missing or is not a number"
    attributes: Mapping[str, Any] = field(default_factory=dict)
    mask: Mapping[str, Any] | None = None


@dataclass(slots=True)
class Annotation:
    """One image's boxes, in an image of `size` (width, height) if the source says, or in fractions of it.

    `scene` ties images of one source together. `fields` are `Record` fields, from a dataset of our own.
    """

    boxes: list[RawBox] = field(default_factory=list)
    size: tuple[float, float] | None = None
    fractions: bool = False
    scene: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Labels:
    """All that one reader found. An image that is not in `images` has no label, which is not an empty one."""

    images: dict[PurePosixPath, Annotation] = field(default_factory=dict)
    declared: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    incomplete: bool = False
    licence: str | None = None
    credit: str | None = None

    def set_aside(self, file: PurePosixPath, reason: object, line: int | None = None) -> None:
        self.problems.append(Problem("label", str(file), str(reason), line))

    def lose(self, file: PurePosixPath, reason: object, line: int | None = None) -> None:
        """Set aside labels that may be any image's, so that no image without one passes for no fire."""
        self.set_aside(file, reason, line)
        self.incomplete = True


def numbers(values: Iterable[Any]) -> list[float] | None:
    """The values as finite numbers, with a decimal point or comma; None if any is something else."""
    try:
        parsed = [float(value.replace(",", ".") if isinstance(value, str) else value) for value in values]
    except (TypeError, ValueError, OverflowError):
        return None
    return parsed if all(map(math.isfinite, parsed)) else None


def from_corners(values: Iterable[Any]) -> Corners | None:
    match numbers(values):
        case [x1, y1, x2, y2]:
            return x1, y1, x2, y2
    return None


def from_corner_and_size(values: Iterable[Any]) -> Corners | None:
    match numbers(values):
        case [x, y, width, height]:
            return x, y, x + width, y + height
    return None


def around(polygon: Sequence[float] | None) -> Corners | None:
    """The box around points given as x, y, x, y, ..."""
    if not polygon or len(polygon) < 6 or len(polygon) % 2:
        return None
    return min(polygon[::2]), min(polygon[1::2]), max(polygon[::2]), max(polygon[1::2])


def declared_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Labelling tools write 0 or nothing when they do not know the size."""
    size = numbers((width, height))
    return (size[0], size[1]) if size and min(size) > 0 else None
