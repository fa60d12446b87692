"""What reading a source gives: its records, and an account of all that was not used."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, get_args

import numpy as np

from curation.dataset import CLASSES, Record
from curation.duplicates.groups import file_of
from curation.formats.annotations import Problem
from curation.sources.survey import Fate
from stokehold_core.errors import UserError


@dataclass(slots=True)
class Source:
    """`images_found` is the records plus the problems of kind "image"; `boxes_found` likewise.

    `files` has what became of each file. `in_doubt` says that some keep `--no-fire` from making negatives.
    """

    format: str
    records: list[Record]
    thumbnails: dict[str, np.ndarray]
    problems: list[Problem]
    files: dict[str, Fate]
    in_doubt: bool
    images_found: int
    boxes_found: int
    boxes_clipped: int
    unknown_names: list[str]
    licence: str | None
    credit: str | None

    def summary(self) -> dict[str, Any]:
        boxes = Counter(box.label for record in self.records for box in record.boxes)
        fire = Counter(record.shows("fire") for record in self.records)
        fates = Counter(self.files.values())
        return {
            "format": self.format,
            "images": len(self.records),
            "boxes": {name: boxes[name] for name in CLASSES},
            "fire_images": fire[True],
            "no_fire_images": fire[False],
            "unknown_images": fire[None],
            "unboxed_fire_images": sum("fire" in record.present for record in self.records),
            "labelled": [name for name in CLASSES if any(name in record.labelled for record in self.records)],
            **{
                name: getattr(self, name)
                for name in ("images_found", "boxes_found", "boxes_clipped", "licence", "credit")
            },
            "files": {"found": len(self.files), **{fate: fates[fate] for fate in get_args(Fate)}},
            "passed_over": [name for name, fate in self.files.items() if fate == "passed_over"],
            "problems": [asdict(problem) for problem in self.problems],
        }

    def set_aside(self, kept: list[Record], dropped: list[tuple[Record, str]]) -> None:
        self.records = kept
        self.problems += [Problem("image", file_of(record), reason) for record, reason in dropped]
        self.files |= {name: "set_aside" for each, _ in dropped if (name := file_of(each)) in self.files}

    def require_class_names(self) -> None:
        """Refuse to go on where that would mean guessing, or losing every box."""
        numbers = [name for name in self.unknown_names if name.isdecimal()]
        if numbers and not any(record.boxes for record in self.records):
            unread = next((f". Set aside: {each}" for each in self.problems if each.kind == "label"), "")
            raise UserError(
                f"This source's class numbers ({', '.join(numbers[:5])}) have no names, and 0 is smoke in "
                "D-Fire but fire in most others: give the names in order, such as --classes smoke,fire"
                + unread
            )
        if self.unknown_names and not any(record.boxes or record.labelled for record in self.records):
            raise UserError(
                f"None of this source's classes ({', '.join(self.unknown_names[:10])}) is fire or smoke: "
                "map one with --rename NAME=fire, or pass --no-fire and --rename NAME=ignore if it has none"
            )
