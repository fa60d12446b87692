"""TensorFlow's detection CSV: a row for each box, `filename,width,height,class,xmin,ymin,xmax,ymax`."""

from curation.formats.annotations import Annotation, Document, RawBox, declared_size, from_corners
from curation.formats.parsing.label_file import LabelFile

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(file: LabelFile) -> Document | None:
    found: dict[str, Annotation] = {}
    for line, row in file.rows("file", "label", *CORNERS):
        size = declared_size(row.get("width"), row.get("height"))
        annotation = found.setdefault(row["file"].casefold(), Annotation(row["file"], size=size, line=line))
        corners = [row[corner] for corner in CORNERS]
        if row["label"] or any(corners):
            annotation.boxes.append(RawBox(row["label"], from_corners(corners), str(file.name), line))
    return Document(list(found.values())) if found else None
