"""What the values of a source's masks stand for."""

import re
from collections import defaultdict
from contextlib import suppress

from curation.class_names import hinted, ignored, meaning
from curation.formats.annotations import Annotation, Document, RawBox
from curation.formats.masks.finding import masks_among
from curation.formats.masks.patches import UNCLEAR, Patches, decode, value_name
from curation.formats.parsing.label_file import UNREADABLE, LabelFile
from curation.media.listing import Listing, Name, fold
from curation.settings import SourceSettings

_INSTANCES = re.compile(r"segmentationobject|instances?(?![a-z])")


class MaskReader:
    """`files` are those of a source's images that are masks, each with its photograph's stem."""

    def __init__(self, listing: Listing, settings: SourceSettings) -> None:
        self.root, self.settings = listing.root, settings
        self.files = masks_among(listing.images, self.root)
        used = {name for name in self.files if not ignored(name, settings)}
        # Masks of instances repeat those of classes, in colours that name none.
        self.used = {name for name in used if not _INSTANCES.search(fold(str(name.parent)))} or used
        self.names: dict[str, str] = {}
        self.decoded: dict[Name, tuple[tuple[int, int], Patches]] = {}
        self.values: dict[str, set[str]] = defaultdict(set)
        # `read` comes to these too, and reports what is wrong.
        for name in listing.texts if self.used else ():
            with suppress(*UNREADABLE):
                self.names |= _legend(LabelFile(self.root, name))
        for name in self.used:
            with suppress(ValueError):
                self.decoded[name] = decode(self.root / name)
                self.values[_subject(name)] |= self.decoded[name][1].keys() - {UNCLEAR}

    def read(self, file: LabelFile) -> Document | None:
        if file.name not in self.used:
            return Document() if file.name in self.files or (self.used and _legend(file)) else None
        size, patches = self.decoded.get(file.name) or decode(self.root / file.name)
        subject = _subject(file.name)
        classes = [self._class(value, subject) for value in sorted(self.values[subject]) or ["255"]]
        names = {value: self._class(value, subject) for value in patches}
        names[UNCLEAR] = classes[0] if len(set(classes)) == 1 else ""
        boxes = [RawBox(names[value], box, str(file.name)) for value in patches for box in patches[value]]
        return Document([Annotation("", boxes, size)], self.files[file.name], classes, layer=subject)

    def _class(self, value: str, subject: str) -> str:
        """Masks of one value that nobody has named show what their folder says."""
        if meaning(value, self.settings):
            return value
        if value in self.names or len(self.values[subject]) > 1:
            return self.names.get(value, value)
        return self.settings.classes[-1] if self.settings.classes else subject


def _subject(mask: Name) -> str:
    """The class that the innermost folder to name any names, or else fire."""
    return min(next(filter(None, map(hinted, reversed(mask.parent.parts))), ["fire"]))


def _legend(file: LabelFile) -> dict[str, str]:
    """The name of each value, if this file gives them."""
    match fold(file.name.name):
        case "labelmap.txt":  # CVAT's `name:red,green,blue::`. Indexed masks number them in this order.
            rows = [line.split(":") for line in file.text.splitlines() if line.strip() and line[0] != "#"]
            by_colour = {value_name(int.from_bytes(map(int, row[1].split(",")))): row[0] for row in rows}
            return {str(number): row[0] for number, row in enumerate(rows)} | by_colour
        case "_classes.csv":  # Roboflow's
            return {row["pixelvalue"]: row["label"] for _, row in file.rows("pixelvalue", "label")}
        case "class_names.txt" | "classes.txt" if "background" in fold(file.text.partition("\n")[0]):
            return {str(number): name.strip() for number, name in enumerate(file.text.splitlines())}
    return {}
