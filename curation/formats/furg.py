"""FURG's XML: boxes of fire for each frame of the clip that it is named after."""

from curation.formats.annotations import Annotation, Document, RawBox, declared_size, from_corner_and_size
from curation.formats.parsing.label_file import LabelFile


def read(file: LabelFile) -> Document | None:
    if not (root := file.xml) or not (frames := root.all("frames", "_")):
        return None
    size = declared_size(root.value("framewidth"), root.value("frameheight"))
    annotations = [
        Annotation(
            boxes=[
                RawBox("fire", from_corner_and_size(box.text.split()), str(file.name), box.line)
                for box in frame.all("annotations", "_")
            ],
            size=size,
            frame=int(frame.value("framenumber")),
        )
        for frame in frames
    ]
    return Document(annotations, file.name.stem, ["fire"])
