"""TensorFlow's detection CSV: a row for each box, `filename,width,height,class,xmin,ymin,xmax,ymax`."""

from curation.formats import table
from curation.formats.labels import NO_IMAGE, Annotation, Labels, RawBox, declared_size, from_corners
from curation.listing import Listing, Name

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(listing: Listing) -> Labels:
    labels = Labels()
    listed_in: dict[Name, Name] = {}
    for file in listing.with_suffix(".csv", ".tsv"):
        try:
            rows = list(table.rows(listing.text(file), "file", "label", *CORNERS))
        except (OSError, ValueError) as error:
            labels.lose(file, error)
            continue
        for line, row in rows:
            image = listing.find(row["file"], file)
            if image is None:
                labels.set_aside(file, f"{row['file']}: {NO_IMAGE}", line)
            elif listed_in.setdefault(image, file) != file:
                labels.set_aside(file, f"{image} is already labelled in {listed_in[image]}", line)
            else:
                size = declared_size(row.get("width"), row.get("height"))
                annotation = labels.images.setdefault(image, Annotation(size=size))
                corners = [row[corner] for corner in CORNERS]
                if row["label"] or any(corners):
                    annotation.boxes.append(RawBox(row["label"], from_corners(corners), str(file), line))
    return labels
