"""What every format's reader gives back: labels as they were written, not yet checked against the images."""

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Corners = tuple[float, float, float, float]
Span = tuple[float, float]
NO_EXTENT = "the shape has no extent to box, or a coordinate is not a number"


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
    """What one file says of one image, or of a clip's `frame` or `span_s`. `image` is its name as written.

    Boxes are in an image of `size` (width, height) if the source says, or in `fractions` of it. Their lack
    means nothing unless it is `boxed`. `tags` are class names given to the whole image. With a `fault`, the
    label is set aside and what the image shows is in doubt. `scene` ties images of one source together.
    `fields` are `Record` fields, from a dataset of our own.
    """

    image: str = ""
    boxes: list[RawBox] = field(default_factory=list)
    size: tuple[float, float] | None = None
    fractions: bool = False
    boxed: bool = True
    tags: list[str] = field(default_factory=list)
    frame: int | None = None
    span_s: Span | None = None
    fault: str | None = None
    line: int | None = None
    scene: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def of_clip(self) -> bool:
        return self.frame is not None or self.span_s is not None


@dataclass(slots=True)
class Document:
    """All that one label file says. An image that it does not list has no label, which is not an empty one.

    A file that is named after its image or clip gives that `stem`. `classes` are those that it could have
    used, if it says. `strays` are boxes that it gives to no image. An image may have a file in each `layer`.
    """

    annotations: list[Annotation] = field(default_factory=list)
    stem: str | None = None
    classes: Sequence[str] = ()
    strays: list[Problem] = field(default_factory=list)
    licence: str | None = None
    credit: str | None = None
    layer: str = ""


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


def turned(corners: Corners | None, degrees: Any, about_corner: bool = False) -> Corners | None:
    """The extent of a box turned clockwise about its centre, or about its top left corner."""
    if corners is None or (angle := numbers([degrees or 0])) is None:
        return None
    if not angle[0]:
        return corners
    x1, y1, x2, y2 = corners
    pivot = complex(x1, y1) if about_corner else complex(x1 + x2, y1 + y2) / 2
    turn = cmath.rect(1, math.radians(angle[0]))
    points = [pivot + (complex(x, y) - pivot) * turn for x in (x1, x2) for y in (y1, y2)]
    return around([value for point in points for value in (point.real, point.imag)])


def around_ellipse(values: Iterable[Any], degrees: Any = 0) -> Corners | None:
    """The extent of an ellipse given by its centre and its two radii."""
    match numbers((*values, degrees or 0)):
        case [x, y, across, down, angle]:
            cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
            return x - across, y - down, x + across, y + down
    return None


def declared_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Labelling tools write 0 or nothing when they do not know the size."""
    size = numbers((width, height))
    return (size[0], size[1]) if size and min(size) > 0 else None
