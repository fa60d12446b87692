"""What we write, we and other tools read back the same."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from curation import dataset
from curation.dataset import Box, Record
from curation.export import convert, export
from curation.settings import SourceSettings
from curation.sources import reading
from stokehold_core.atomic import UNFINISHED, atomic_write, new_folder
from stokehold_core.errors import UserError

FORMATS = ("coco", "yolo", "voc")


@st.composite
def labelled_images(draw):
    size = draw(st.tuples(st.integers(8, 900), st.integers(8, 900)))

    def span(side):
        start = draw(st.floats(0, side - 2))
        return start, draw(st.floats(start + 1.5, side))

    boxes = []
    for label in draw(st.lists(st.sampled_from(dataset.CLASSES), min_size=1, max_size=4)):
        (x1, x2), (y1, y2) = map(span, size)
        boxes.append(Box(label, (x1, y1, x2, y2)))
    return size, tuple(boxes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(labelled_images(), st.permutations(FORMATS))
def test_round_trips_keep_boxes_within_half_a_pixel(tmp_path_factory, folder_at, image, order):
    (size, boxes), root = image, tmp_path_factory.mktemp("trip")
    folder = folder_at(root / "start").write({"images/a.jpg": Image.new("RGB", size)})
    dataset.save(folder, [Record("a", folder / "images/a.jpg", *size, "s", "g", boxes, dataset.CLASSES)])
    for to in order:
        convert(folder, root / to, to, SourceSettings())
        source = reading.read(folder := root / to, SourceSettings())
        assert (source.format, source.problems) == (to, [])
        assert [(box.label, box.xyxy) for box in source.records[0].boxes] == [
            (box.label, pytest.approx(box.xyxy, abs=0.501)) for box in boxes
        ]


@pytest.mark.parametrize("to", FORMATS)
def test_convert_keeps_every_image_and_what_is_unknown(folder, tmp_path, to):
    files = {"x/a.jpg": 1, "x/a.txt": "0 .5 .5 .2 .2", "y/A.jpg": 1, "y/A.txt": "", "z/classes.jpg": 2}
    convert(folder.write(files), tmp_path / "out", to, SourceSettings(classes=["fire"]))
    records = reading.read(tmp_path / "out", SourceSettings()).records
    assert {each.path.name: (each.shows("fire"), each.shows("smoke")) for each in records} == {
        "a.jpg": (True, None),
        "A-2.jpg": (False, None),
        "classes-image.jpg": (None, None),
    }


@pytest.mark.parametrize("to", FORMATS)
def test_a_fire_whose_box_was_lost_does_not_become_an_empty_label(folder, tmp_path, to):
    files = {"a.jpg": 1, "a.txt": "0 .5 .5 .2 .2\n1 .5 .5 .2 .2", "b.jpg": 2, "b.txt": "0 5 5 .2 .2"}
    convert(folder.write(files), tmp_path / "out", to, SourceSettings(classes=["fire", "smoke"]))
    assert reading.read(tmp_path / "out", SourceSettings()).records[1].shows("fire") is not False


def test_convert_writes_neither_over_files_nor_into_its_source(folder, folder_at, tmp_path):
    folder.write({"a.jpg": 1, "a.txt": "0 .5 .5 .2 .2"})
    taken = folder_at(tmp_path / "taken").write({"mine.txt": ""})
    for out, message in (
        (taken, "not empty"),
        (folder.root / "out", "inside"),
        (tmp_path / "new", "--classes"),
    ):
        with pytest.raises(UserError, match=message):
            convert(folder.root, out, "coco", SourceSettings())
    assert sorted(path.name for path in tmp_path.rglob("*")) == [
        "a.jpg",
        "a.txt",
        "mine.txt",
        "source",
        "taken",
    ]


@pytest.fixture
def curated(folder):
    """In each split: fire and smoke, nothing, fire with smoke unknown, and a fire that nobody boxed."""
    fire, smoke = Box("fire", (10, 10, 40, 30)), Box("smoke", (5, 0, 60, 20))
    kinds = [
        ((fire, fire, smoke), dataset.CLASSES, ()),
        ((), dataset.CLASSES, ()),
        ((fire,), ("fire",), ()),
        ((), (), ("fire",)),
    ]
    records = []
    for split in dataset.SPLITS:
        for kind in kinds:
            name = f"images/{len(records)}.jpg"
            path = folder.write({name: len(records)}) / name
            records.append(Record(path.stem, path, 96, 64, "a", path.stem, *kind, split=split))
    dataset.save(folder.root, records)
    return folder.root


@pytest.mark.parametrize(
    ("fires", "classes", "images", "boxes"),
    [(0, ("fire", "smoke"), {"plain": 4}, {}), (1, ("fire",), {}, {"smoke": 3})],
)
def test_smoke_is_exported_unless_it_costs_more_boxes(folder, tmp_path, fires, classes, images, boxes):
    path = folder.write({"images/a.jpg": 1}) / "images/a.jpg"
    fire, smoke = Box("fire", (10, 10, 40, 30)), Box("smoke", (5, 0, 60, 20))
    kinds = [("smoky", "g", (smoke,), dataset.CLASSES)] * 3 + [("plain", "g", (fire,) * fires, ("fire",))] * 4
    dataset.save(
        folder.root, [Record(str(n), path, 96, 64, *kind, split="train") for n, kind in enumerate(kinds)]
    )
    done = export(folder.root, tmp_path / "out", "yolo")
    assert (done.classes, done.images_left_out, done.boxes_left_out) == (classes, images, boxes)
    written = reading.read(tmp_path / "out", SourceSettings()).summary()["boxes"]
    assert written == {"fire": 4 * fires, "smoke": 3 - 3 * fires}


def test_writing_a_file_spares_its_neighbours(tmp_path):
    (tmp_path / "a.partial.txt").write_text("mine")
    with atomic_write(tmp_path / "a.txt") as path:
        path.write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.partial.txt": "mine",
        "a.txt": "new",
    }


READ_WITH_FIFTYONE = """
import json, sys
import fiftyone as fo
counts = []
for kind, options in json.loads(sys.argv[1]):
    samples = fo.Dataset.from_dir(dataset_type=getattr(fo.types, kind), label_field="boxes", **options)
    counts.append([len(samples), samples.count_values("boxes.detections.label")])
print(json.dumps(counts))
"""


def test_fiftyone_reads_our_exports_to_the_same_counts(curated, tmp_path):
    imports, expected = [], []
    for classes, counts in ((["fire"], [3, {"fire": 3}]), (dataset.CLASSES, [2, {"fire": 2, "smoke": 1}])):
        coco, yolo, voc = (tmp_path / f"{to}-{len(classes)}" for to in FORMATS)
        for to, out in zip(FORMATS, (coco, yolo, voc), strict=True):
            assert export(curated, out, to, classes).images_left_out.total() == 3 * (4 - counts[0])
        for split in dataset.SPLITS:
            imports += [
                (
                    "COCODetectionDataset",
                    {
                        "dataset_dir": f"{coco}/{split}",
                        "data_path": "images",
                        "labels_path": "annotations.json",
                        "label_types": "detections",
                    },
                ),
                ("YOLOv5Dataset", {"yaml_path": f"{yolo}/data.yaml", "split": split}),
                (
                    "VOCDetectionDataset",
                    {
                        "dataset_dir": f"{voc}/{split}",
                        "data_path": "JPEGImages",
                        "labels_path": "Annotations",
                    },
                ),
            ]
            expected += [counts] * 3
    environment = {key: value for key, value in os.environ.items() if not key.startswith("FIFTYONE")}
    environment |= {"FIFTYONE_DATABASE_DIR": str(tmp_path / "database"), "FIFTYONE_DO_NOT_TRACK": "true"}
    command = [sys.executable, "-c", READ_WITH_FIFTYONE, json.dumps(imports)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == expected


def test_a_folder_being_written_keeps_others_out_and_a_killed_ones_remains_are_cleared(tmp_path):
    (left := tmp_path / f".out{UNFINISHED}/new").mkdir(parents=True)
    (left / "half.jpg").touch()
    with new_folder(tmp_path / "out") as draft:
        (draft / "whole.jpg").touch()
        with pytest.raises(UserError, match="another run"), new_folder(tmp_path / "out"):
            pass
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out", "whole.jpg"]
