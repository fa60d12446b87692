"""From a source's own labels to what is known of an image. What is not known is never taken for absent."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from curation.class_names import IGNORE, NO_FIRE, UNREADABLE, hinted, meaning, numbered
from curation.dataset import CLASSES, Box
from curation.formats.labels import Annotation, Corners, Problem, RawBox
from curation.settings import SourceSettings
from curation.stills import Still

# A box with less than this share of its area in the image was drawn for another image, or in other units.
MIN_INSIDE = 0.5
MIN_SIDE_PX = 0.01
ASPECT_TOLERANCE = 0.02
_NO_AREA = "the box has no area"


@dataclass(slots=True)
class Labeller:
    """Labels the images of one source, which boxes the classes in `complete` wherever they show."""

    settings: SourceSettings
    complete: Collection[str]
    problems: list[Problem] = field(default_factory=list)
    unknown_names: set[str] = field(default_factory=set)
    clipped: int = 0

    def label(self, still: Still, annotation: Annotation | None, said: frozenset[str]) -> dict:
        """A record's `boxes`, `labelled` and `present`. `said` is what its folder or its CSV row means."""
        if annotation is None:
            present = said & set(CLASSES)
            no_fire = (NO_FIRE in said or self.settings.no_fire) and not said & {"fire", UNREADABLE}
            labelled = {"fire", *(self.settings.labelled or ())} - present if no_fire else set()
            return {"boxes": (), "labelled": _ordered(labelled), "present": _ordered(present)}
        boxes: list[Box] = []
        doubted: set[str] = set()
        slips: set[str] = set()
        missed = set(annotation.fields.get("present", ()))
        for raw in annotation.boxes:
            meant = meaning(raw.name, self.settings)
            try:
                label = self._class(raw, meant)
                boxes.append(Box(label, self._corners(raw, annotation, still), raw.attributes, raw.mask))
            except ValueError as error:
                self.problems.append(Problem("box", raw.file, str(error), raw.line))
                if meant:
                    (slips if str(error) == _NO_AREA else missed).update(meant & set(CLASSES))
                elif not raw.name or raw.name.isdecimal() or raw.xyxy is None:
                    doubted.update(CLASSES)
                if not meant and not self.settings.no_fire:
                    doubted |= hinted(numbered(raw.name, self.settings))
        boxed = {box.label for box in boxes}
        # An empty box beside good ones is a slip of the mouse; any other lost box leaves an object unboxed.
        labelled = set(annotation.fields.get("labelled", self.complete)) - doubted - missed - (slips - boxed)
        return {"boxes": tuple(boxes), "labelled": _ordered(labelled), "present": _ordered(missed - boxed)}

    def _class(self, raw: RawBox, meant: frozenset[str]) -> str:
        if raw.xyxy is None:
            raise ValueError(raw.fault)
        if meant & {IGNORE, NO_FIRE}:
            raise ValueError(f"class {raw.name!r} is ignored")
        if len(meant) == 1:
            return next(iter(meant))
        if not raw.name:
            raise ValueError("the box has no class")
        name = numbered(raw.name, self.settings)
        self.unknown_names.add(name)
        if name.isdecimal():
            raise ValueError(f"class {name} has no name: give the names in order with --classes")
        raise ValueError(f"unknown class {name!r}: if it is fire or smoke, say so with --rename")

    def _corners(self, raw: RawBox, annotation: Annotation, still: Still) -> Corners:
        assert raw.xyxy is not None
        x1, y1, x2, y2 = raw.xyxy
        if x2 < x1 or y2 < y1:
            raise ValueError("the box's corners are the wrong way round")
        x1, y1, x2, y2 = _upright_fractions(raw.xyxy, annotation, still)
        given = (x1 * still.width, y1 * still.height, x2 * still.width, y2 * still.height)
        if min(given[2] - given[0], given[3] - given[1]) < MIN_SIDE_PX:
            raise ValueError(_NO_AREA)
        if not annotation.fractions and max(raw.xyxy) <= 1 and min(raw.xyxy[2:]) < 1:
            raise ValueError("the box is in fractions of the image, where this format takes pixels")
        limits = (still.width, still.height) * 2
        x1, y1, x2, y2 = (
            round(min(max(0.0, value), limit), 3) for value, limit in zip(given, limits, strict=True)
        )
        if not (x2 - x1) * (y2 - y1) >= MIN_INSIDE * (given[2] - given[0]) * (given[3] - given[1]):
            raise ValueError(f"the box lies mostly outside the {still.width}x{still.height} image")
        self.clipped += math.dist(given, (x1, y1, x2, y2)) > MIN_SIDE_PX
        return x1, y1, x2, y2


def _upright_fractions(corners: Corners, annotation: Annotation, still: Still) -> Corners:
    """Boxes belong to the upright image, unless the stated size shows they were drawn on it as stored."""
    if annotation.fractions:
        return corners
    width, height = annotation.size or (still.width, still.height)
    x1, y1, x2, y2 = corners[0] / width, corners[1] / height, corners[2] / width, corners[3] / height
    if math.isclose(width / height, still.width / still.height, rel_tol=ASPECT_TOLERANCE):
        return x1, y1, x2, y2
    turned = {
        5: (y1, x1, y2, x2),
        6: (1 - y2, x1, 1 - y1, x2),
        7: (1 - y2, 1 - x2, 1 - y1, 1 - x1),
        8: (y1, 1 - x2, y2, 1 - x1),
    }
    if still.orientation in turned and math.isclose(
        height / width, still.width / still.height, rel_tol=ASPECT_TOLERANCE
    ):
        return turned[still.orientation]
    raise ValueError(
        f"drawn on an image of {width:g}x{height:g}, but the file is {still.width}x{still.height}"
    )


def _ordered(classes: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in CLASSES if name in classes)
