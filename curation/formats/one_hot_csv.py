"""Roboflow's _classes.csv and its like: a row for each image, with 0 or 1 under the name of each class."""

from curation.class_names import NO_FIRE
from curation.formats.annotations import Annotation, Document
from curation.formats.parsing.label_file import LabelFile


def read(file: LabelFile) -> Document | None:
    rows = file.rows("file", "fire")
    if not rows or any({row[name] for name in row if name != "file"} - {"0", "1"} for _, row in rows):
        return None
    return Document([_annotation(line, row) for line, row in rows])


def _annotation(line: int, row: dict[str, str]) -> Annotation:
    if row.get("unlabeled") == "1":
        return Annotation(row["file"], fault="nobody has labelled its image", line=line)
    tags = [name for name in row if name != "file" and row[name] == "1"] + [NO_FIRE] * (row["fire"] == "0")
    return Annotation(row["file"], boxed=False, tags=tags, line=line)
