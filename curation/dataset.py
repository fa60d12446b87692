"""The one record type, and its store: `images/` beside a COCO `annotations.json`."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError

FORMAT_VERSION = 1
CLASSES = ("fire", "smoke")
SPLITS = ("train", "val", "test")
SYNTHETIC = "synthetic"
ANNOTATIONS = "annotations.json"

Split = Literal["train", "val", "test"]
Role = Literal["train", "test", "background"]


@dataclass(frozen=True, slots=True)
class Box:
    """One object, in pixel xyxy. `mask` is a COCO run-length encoding, where there is one."""

    label: str
    xyxy: tuple[float, float, float, float]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    mask: Mapping[str, Any] | None = None

    @property
    def crowd(self) -> bool:
        """COCO's `iscrowd`: a region of many objects. Any detection inside it is neither right nor wrong."""
        return bool(self.attributes.get("iscrowd"))

    @property
    def scored(self) -> bool:
        """False for a crowd and for VOC's `difficult`, which it is no mistake to find or to miss."""
        return not (self.crowd or self.attributes.get("difficult"))


@dataclass(frozen=True, slots=True)
class Record:
    """One image and all that is known of it.

    `labelled` names the classes whose boxes are complete: no box of such a class means that there is none
    in the image, while any other class is unknown. `present` names classes known to be in the image
    although nobody boxed them. Records of one `group` must stay in one split.
    """

    id: str
    path: Path
    width: int
    height: int
    source: str
    group: str
    boxes: tuple[Box, ...] = ()
    labelled: tuple[str, ...] = ()
    present: tuple[str, ...] = ()
    split: Split | None = None
    role: Role = "train"
    view: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def synthetic(self) -> bool:
        return self.view is not None

    def shows(self, label: str) -> bool | None:
        """Whether the class is in the image; None when that is unknown."""
        if label in self.present or any(box.label == label for box in self.boxes):
            return True
        return False if label in self.labelled else None


def save(
    folder: Path, records: Iterable[Record], info: Mapping[str, Any] | None = None, drafts: Path | None = None
) -> None:
    """Write annotations.json, whole or not at all. The records' files are already under `folder/images`.

    It holds one record at a time, so the boxes wait in a temporary file until the images are listed.
    """
    head = {
        "info": {**(info or {}), "format_version": FORMAT_VERSION},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)],
    }
    images, count = folder / "images", 0
    with (
        atomic_write(folder / ANNOTATIONS, drafts) as partial,
        partial.open("w", encoding="utf-8") as file,
        tempfile.TemporaryFile("w+", encoding="utf-8", dir=partial.parent) as boxes,
    ):
        file.write(f'{json.dumps(head).removesuffix("}")}, "images": [')
        for number, record in enumerate(records, 1):
            image = {
                "id": number,
                "file_name": record.path.relative_to(images).as_posix(),
                "uid": record.id,
                **{name: getattr(record, name) for name in (*_STORED_AS_IS, "labelled", "present")},
            }
            file.write(", " * (number > 1) + json.dumps(image))
            for box in record.boxes:
                count += 1
                boxes.write(
                    ", " * (count > 1) + json.dumps({"id": count, "image_id": number, **_to_coco(box)})
                )
        file.write('], "annotations": [')
        boxes.seek(0)
        shutil.copyfileobj(boxes, file)
        file.write("]}")


def load(folder: Path) -> list[Record]:
    """The records of a dataset that `save` wrote."""
    document = _read(folder)
    boxes = defaultdict(list)
    for annotation in document["annotations"]:
        boxes[annotation["image_id"]].append(_from_coco(annotation))
    return [
        Record(
            id=image["uid"],
            path=folder / "images" / image["file_name"],
            boxes=tuple(boxes[image["id"]]),
            labelled=tuple(image["labelled"]),
            present=tuple(image["present"]),
            **{name: image[name] for name in _STORED_AS_IS},
        )
        for image in document["images"]
    ]


def load_info(folder: Path) -> dict[str, Any]:
    """What `save` was told about the dataset as a whole."""
    return _read(folder)["info"]


_STORED_AS_IS = ("width", "height", "source", "group", "split", "role", "view", "attributes")


def _read(folder: Path) -> dict[str, Any]:
    path = folder / ANNOTATIONS
    try:
        document = json.loads(path.read_bytes())
        version = document["info"]["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder} is not a Stokehold dataset: cannot read {ANNOTATIONS} ({error})") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format {version}, newer than this Stokehold's {FORMAT_VERSION}: upgrade")
    return document


def _to_coco(box: Box) -> dict[str, Any]:
    x1, y1, x2, y2 = box.xyxy
    return {
        "category_id": CLASSES.index(box.label) + 1,
        "bbox": [round(value, 3) for value in (x1, y1, x2 - x1, y2 - y1)],
        "area": round((x2 - x1) * (y2 - y1), 3),
        "iscrowd": int(box.crowd),
        "attributes": box.attributes,
        **({"segmentation": box.mask} if box.mask else {}),
    }


def _from_coco(annotation: Mapping[str, Any]) -> Box:
    x, y, width, height = annotation["bbox"]
    return Box(
        CLASSES[annotation["category_id"] - 1],
        (x, y, round(x + width, 3), round(y + height, 3)),
        annotation["attributes"],
        annotation.get("segmentation"),
    )
