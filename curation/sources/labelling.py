"""From a source's own labels to what is known of an image. What is not known is never taken for absent."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from curation.class_names import IGNORE, NO_FIRE, hinted, meaning, numbered
from curation.dataset import CLASSES, Box
from curation.formats.annotations import Annotation, Corners, Problem, RawBox
from curation.media.decoding import DecodedImage
from curation.media.frames import Orientation
from curation.settings import SourceSettings
from curation.sources.survey import Statement

# A box with less than this share of its area in the image was drawn for another image, or in other units.
MIN_INSIDE = 0.5
MIN_SIDE_PX = 0.01
ASPECT_TOLERANCE = 0.02
_NO_AREA = "the box has no area"
# By EXIF's codes.
_ORIENTATIONS = {
    2: Orientation(mirror_x=True),
    3: Orientation(mirror_x=True, mirror_y=True),
    4: Orientation(mirror_y=True),
    5: Orientation(swap=True),
    6: Orientation(swap=True, mirror_x=True),
    7: Orientation(swap=True, mirror_x=True, mirror_y=True),
    8: Orientation(swap=True, mirror_y=True),
}


@dataclass(slots=True)
class Evidence:
    """What one label says of one image. Classes that it `doubts` may show, whatever another label says."""

    boxes: list[Box] = field(default_factory=list)
    complete: set[str] = field(default_factory=set)
    present: set[str] = field(default_factory=set)
    doubts: set[str] = field(default_factory=set)

    @classmethod
    def of_words(cls, said: Collection[str], settings: SourceSettings) -> "Evidence":
        """From the `meaning` of a folder's name, a CSV's row or a tag."""
        absent = {"fire", *(settings.labelled or ())} if NO_FIRE in said else set()
        return cls(complete=absent, present={name for name in said if name in CLASSES})


def verdict(evidence: Sequence[Evidence]) -> dict:
    """A record's `boxes`, `labelled` and `present`. A class is absent only if nothing speaks against that."""
    boxes: list[Box] = []
    labelled, present = set(), set()
    for name in CLASSES:
        if boxing := [each for each in evidence if any(box.label == name for box in each.boxes)]:
            best = max(boxing, key=lambda each: name in each.complete)
            boxes += [box for box in best.boxes if box.label == name]
            labelled |= best.complete & {name}
        elif any(name in each.present for each in evidence):
            present.add(name)
        elif not any(name in each.doubts for each in evidence):
            labelled |= {name for each in evidence if name in each.complete}
    order = {id(box): index for index, box in enumerate(box for each in evidence for box in each.boxes)}
    boxes.sort(key=lambda box: order[id(box)])
    return {"boxes": tuple(boxes), "labelled": _ordered(labelled), "present": _ordered(present)}


class Labeller:
    """Checks the labels of one source against its images, and keeps count of what it could not use."""

    def __init__(self, settings: SourceSettings, labelled: Iterable[tuple[DecodedImage, Statement]]) -> None:
        self.settings = settings
        self.problems: list[Problem] = []
        self.unknown_names: set[str] = set()
        self.clipped = 0
        # Where EXIF swaps an image's sides, a label's stated size shows whether its tool heeded EXIF.
        self.as_stored: dict[str, set[bool]] = defaultdict(set)
        for decoded, statement in labelled:
            if len(fits := _fits(statement.annotation, decoded)) == 1 and decoded.orientation > 4:
                self.as_stored[statement.format] |= fits

    def evidence(self, decoded: DecodedImage, statement: Statement, no_fire: bool) -> Evidence:
        """With `no_fire`, the user vouches that a label which boxes no fire leaves none out."""
        annotation = statement.annotation
        said = {meant for tag in annotation.tags for meant in meaning(tag, self.settings)}
        found = Evidence.of_words(said, self.settings)
        found.present.update(annotation.fields.get("present", ()))
        found.doubts.update(*(hinted(tag) for tag in annotation.tags if not meaning(tag, self.settings)))
        slips: set[str] = set()
        for raw in annotation.boxes:
            meant = meaning(raw.name, self.settings)
            try:
                label = self._class(raw, meant)
                found.boxes.append(
                    Box(label, self._corners(raw, statement, decoded), raw.attributes, raw.mask)
                )
            except ValueError as error:
                self.problems.append(Problem("box", raw.file, str(error), raw.line))
                (slips if str(error) == _NO_AREA else found.present).update(meant & set(CLASSES))
                found.doubts |= set() if meant else _may_be(numbered(raw.name, self.settings), raw)
        boxed = {box.label for box in found.boxes}
        # An empty box beside good ones is a slip of the mouse; any other lost box leaves an object unboxed.
        found.doubts |= slips - boxed
        vouched = {"fire"} if no_fire and annotation.boxed else set()
        found.complete |= set(annotation.fields.get("labelled", statement.complete | vouched))
        found.complete -= found.doubts | (found.present - (said & boxed))
        return found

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

    def _corners(self, raw: RawBox, statement: Statement, decoded: DecodedImage) -> Corners:
        assert raw.xyxy is not None
        annotation = statement.annotation
        x1, y1, x2, y2 = raw.xyxy
        if x2 < x1 or y2 < y1:
            raise ValueError("the box's corners are the wrong way round")
        x1, y1, x2, y2 = self._upright_fractions(raw, statement, decoded)
        given = (x1 * decoded.width, y1 * decoded.height, x2 * decoded.width, y2 * decoded.height)
        if min(given[2] - given[0], given[3] - given[1]) < MIN_SIDE_PX:
            raise ValueError(_NO_AREA)
        if not annotation.fractions and max(raw.xyxy) <= 1 and min(raw.xyxy[2:]) < 1:
            raise ValueError("the box is in fractions of the image, where this format takes pixels")
        limits = (decoded.width, decoded.height) * 2
        x1, y1, x2, y2 = (
            round(min(max(0.0, value), limit), 3) for value, limit in zip(given, limits, strict=True)
        )
        if not (x2 - x1) * (y2 - y1) >= MIN_INSIDE * (given[2] - given[0]) * (given[3] - given[1]):
            raise ValueError(f"the box lies mostly outside the {decoded.width}x{decoded.height} image")
        self.clipped += math.dist(given, (x1, y1, x2, y2)) > MIN_SIDE_PX
        return x1, y1, x2, y2

    def _upright_fractions(self, raw: RawBox, statement: Statement, decoded: DecodedImage) -> Corners:
        """Boxes belong to the upright image, unless stated sizes show that it was labelled as stored."""
        assert raw.xyxy is not None
        annotation, known = statement.annotation, self.as_stored[statement.format]
        if not (fits := _fits(annotation, decoded)):
            stated = "x".join(f"{side:g}" for side in annotation.size or ())
            raise ValueError(
                f"drawn on an image of {stated}, but the file is {decoded.width}x{decoded.height}"
            )
        if len(fits) > 1 and len(known) != 1:
            doubt = "EXIF turns its image, and the box is taken to be on the upright one: check it"
            self.problems.append(Problem("note", raw.file, doubt, raw.line))
        stored = {True} in (fits, fits & known)
        size = (
            (decoded.height, decoded.width)
            if stored and decoded.orientation > 4
            else (decoded.width, decoded.height)
        )
        width, height = (1, 1) if annotation.fractions else annotation.size or size
        x1, y1, x2, y2 = (value / side for value, side in zip(raw.xyxy, (width, height) * 2, strict=True))
        return _ORIENTATIONS[decoded.orientation].corners(x1, y1, x2, y2) if stored else (x1, y1, x2, y2)


def _fits(annotation: Annotation, decoded: DecodedImage) -> set[bool]:
    """Whether the label may have been drawn on the image as stored (True) and upright (False)."""
    upright = decoded.width / decoded.height
    aspects = {False: upright}
    if decoded.orientation in _ORIENTATIONS:
        aspects[True] = 1 / upright if decoded.orientation > 4 else upright
    if annotation.fractions or not annotation.size:
        return set(aspects)
    stated = annotation.size[0] / annotation.size[1]
    return {stored for stored in aspects if math.isclose(stated, aspects[stored], rel_tol=ASPECT_TOLERANCE)}


def _may_be(name: str, raw: RawBox) -> set[str]:
    """The classes that a box of an unknown one may stand for: any, unless its name is a word that we read."""
    word = raw.xyxy is not None and name.isascii() and name[:1].isalpha()
    return set(hinted(name) if word else CLASSES)


def _ordered(classes: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in CLASSES if name in classes)
