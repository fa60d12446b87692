"""What tools leave beside a source costs it nothing, and the advice on the rest works."""

import io
import os
import re
import shlex
import tracemalloc
import zipfile

import pytest

from curation.media.listing import Name
from curation.media.pairing import Media
from curation.sources import intake
from curation.sources.description import describe

LINE = "0 0.5 0.5 0.5 0.5"
YOLO = {
    **{f"images/{name}.jpg": seed for seed, name in enumerate("abc")},
    "labels/a.txt": LINE,
    "labels/b.txt": "",
    "classes.txt": "fire",
}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def fire_in(source):
    return [record.shows("fire") for record in source.records]


@pytest.mark.parametrize(
    "clutter",
    [
        {"notes.json": {"categories": [{"id": 0, "name": "fire"}]}},
        {"label_map.pbtxt": "item { name: 'fire' }", "labelmap.txt": "fire:9,9,9::"},
        {"hyp.yaml": "label_smoothing: 0", "yolov4-fire.cfg": "classes=1"},
        {"runs/detect/train/train_batch0.jpg": 9, "runs/detect/val/labels/b.txt": f"{LINE} 0.3"},
        {"runs/train/exp2/results.png": 9, "fire.pt": b"PK\0"},
        {"labels.zip": zipped({"labels/a.txt": LINE, "labels/b.txt": ""})},
        {"TrainImages.txt": "images/b.jpg\nimages/c.jpg", "md5sums.txt": "0a  images/b.jpg"},
        {"valid.csv": "file\nimages/b.jpg", "camera.json": {"frame": 3, "file": "x"}},
        {"images/a.txt": LINE, "CREDITS.txt": "b.jpg by the yard"},
    ],
)
def test_clutter_costs_no_negative(folder, clutter):
    source, _ = folder.read(YOLO | clutter, no_fire=True)
    assert (fire_in(source), source.problems) == ([True, False, False], [])


@pytest.mark.parametrize(
    "labels",
    [
        {"train.txt": "images/b.jpg\nimages/c.jpg 10,20,30,40,0"},
        {"labels.zip": zipped({"labels/a.txt": LINE, "labels/c.txt": LINE})},
        {"boxes.yaml": "c.jpg: [10, 20, 30, 40]"},
    ],
)
def test_labels_under_a_name_of_clutter_still_count(folder, labels):
    assert fire_in(folder.read(YOLO | labels, no_fire=True)[0])[2] is None


@pytest.mark.parametrize(
    ("name", "fire"), [("volcano_fire", None), ("rooms_no_fire", False), ("frame", False)]
)
def test_a_folder_is_judged_by_whole_words(folder, name, fire):
    assert fire_in(folder.read({f"{name}/a.jpg": 1, "galley/a.jpg": 2}, no_fire=True)[0])[name > "g"] is fire


@pytest.mark.parametrize("sidecars", [{"a.json": {}, "b.json": {}}, {"old, it's (2).rar": b"\0"}])
def test_the_first_advice_works_as_typed(folder, sidecars):
    source, _ = folder.read({"a.jpg": 1, "b.jpg": 2, **sidecars}, no_fire=True)
    [typed] = shlex.split(re.search("--rename (.*)", source.problems[0].reason)[1])
    rename = dict(pair.rpartition("=")[::2] for pair in typed.split(","))
    assert fire_in(folder.read(no_fire=True, rename=rename)[0]) == [False, False]


def test_a_file_that_says_nothing_leaves_the_labels_of_another_alone(folder):
    empty = {"images": [{"id": 1, "file_name": "b.jpg"}], "annotations": [], "categories": []}
    files = {"annotations/person_keypoints.json": empty, "annotations/train.record": b"\0"}
    assert fire_in(folder.read(YOLO | files)[0]) == [True, False, None]


def test_an_empty_label_in_a_folder_of_fire_is_named(folder, capsys):
    source, _ = folder.read({f"fire/{name}": each for name, each in YOLO.items()} | {"no-fire/d.jpg": 4})
    describe(source)
    assert fire_in(source) == [True, None, True, False]
    assert [each.file for each in source.problems] == ["fire/images/b.jpg"]
    assert "--no-fire" not in capsys.readouterr().out


def test_a_pipe_is_never_opened(folder):
    folder.write({"a.jpg": 1})
    for name in ("x.zip", "a_mask.png"):
        os.mkfifo(folder.root / name)
    assert {problem.file for problem in folder.read()[0].problems} == {"x.zip", "a_mask.png"}


def test_many_problems_of_one_kind_do_not_hide_another(folder, capsys):
    describe(folder.read(YOLO | {f"labels/{n}.txt": "" for n in range(30)} | {"images/cut.jpg": b""})[0])
    assert "cut.jpg" in capsys.readouterr().out


def test_large_unrelated_files_are_neither_read_whole_nor_copied(folder, folder_at, tmp_path):
    folder.write({"a.jpg": 1, "best.pt": b"\0" * 9999, "old.rar": b"\0" * 9999})
    intake.copy_source(folder.root, tmp_path / "copy", replace=False)
    assert {path.name: path.stat().st_size < 99 for path in (tmp_path / "copy").iterdir()} == {
        "a.jpg": False,
        "old.rar": True,
    }
    assert fire_in(folder_at(tmp_path / "copy").read(no_fire=True)[0]) == [None]
    for name in ("log.txt", "sensor.csv"):
        with (folder.root / name).open("wb") as file:
            file.write(b"engine,running\n")
            file.truncate(500 << 20)
    tracemalloc.start()
    folder.read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 << 20


def test_one_name_in_hundreds_of_folders():
    media = Media([Name(f"clip{n}/frames/0.jpg") for n in range(300)] + [Name("x/last/0.jpg")], ())
    assert media.find("0.jpg", Name("clip7/coco/x.json")) == Name("clip7/frames/0.jpg")
    assert media.find("C:/old/last/0.jpg", Name("x.json")) == Name("x/last/0.jpg")
    assert media.find("/old/clip7/frames/0.jpg", Name("x.json")) == Name("clip7/frames/0.jpg")
    assert media.find("0.jpg", Name("x.json")) is None
