"""The JSON beside each clip of `stokehold clips`. Their clips.csv says the same, but may be left behind."""

import math

from curation.formats.annotations import Annotation, Document
from curation.formats.parsing.label_file import LabelFile


def read(file: LabelFile) -> Document | None:
    match file.json:
        case {"ignition_s": _, "first_flame_s": None}:
            return Document()
        case {"ignition_s": _, "first_flame_s": first_s}:
            fire = Annotation(file.name.stem, boxed=False, tags=["fire"], span_s=(float(first_s), math.inf))
            return Document([fire], file.name.stem)
    return None
