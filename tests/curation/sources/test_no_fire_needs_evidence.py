"""An image is a negative only if someone said so, and nothing unread could say otherwise."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from curation.media import archive
from curation.settings import SourceSettings
from curation.sources import intake
from curation.sources.description import describe, some_of
from curation.sources.ingest import prepare
from stokehold_core.errors import UserError

LINE = "0 0.5 0.5 0.5 0.5"


def fire_in(records):
    return {name: record.shows("fire") for name, record in records.items()}


def coco(*names, boxed=(), category="fire"):
    return {
        "categories": [{"id": 1, "name": category}],
        "images": [{"id": name, "file_name": name} for name in names],
        "annotations": [{"image_id": name, "category_id": 1, "bbox": [9, 9, 20, 20]} for name in boxed],
    }


@pytest.mark.parametrize(
    ("files", "other"),
    [
        ({"ann/a.jpg.json": {"objects": [{"classTitle": "fire"}]}}, False),
        ({"a.xml": "<annotation><objects><object><xmin>1</xmin></object></objects></annotation>"}, False),
        ({"a.mat": b"\0\1"}, False),
        ({"a.ann": "1 2 3 4"}, False),
        ({"_classes.csv": "filename, fire, nofire\na.jpg, 0.9, 0.1"}, None),
        ({"manifest.jsonl": '{"source-ref": "s3://bucket/a.jpg", "class": 0}'}, False),
        ({"ImageSets/fire_train.txt": "a 1"}, None),
        ({"labels.txt": "a.jpg 1"}, None),
        ({"ids.csv": "id;class\n7;Feuer"}, None),
        ({"sheet.xlsx": b"PK\0"}, None),
        ({"annotations.zip": b"PK\0"}, None),
        ({"frame_a.txt": LINE}, None),
        ({"x.json": coco("frame_a.jpg", boxed=["frame_a.jpg"])}, None),
        ({"a.txt": LINE, "classes.txt": "火焰".encode("gbk")}, None),
    ],
)
def test_an_unread_label_is_named_and_keeps_its_images_unknown(folder, capsys, files, other):
    source, records = folder.read({"a.jpg": 1, "b.jpg": 2, **files}, no_fire=True)
    assert fire_in(records) == {"a.jpg": None, "b.jpg": other}
    assert source.problems[0].file == list(files)[-1]
    describe(folder.read()[0])
    assert "--no-fire" not in capsys.readouterr().out
    ignored = {name.rpartition("/")[2]: "ignore" for name in files}
    assert set(fire_in(folder.read(no_fire=True, rename=ignored)[1]).values()) == {False}


def test_what_holds_no_labels_is_passed_over_and_named(folder):
    litter = {
        "README.txt": "Photographs with no fire, such as a.jpg. Café".encode("latin-1"),
        "notes.txt": "Taken before the fire drill.",
        "camera.json": {"exposure": 3},
        "a.xmp": "<x/>",
        "Thumbs.db": b"\0",
        "manual.pdf": b"%PDF\0",
        "train.txt": "./a.jpg",
        ".git/config": "",
        "._a.jpg": b"\0",
    }
    source, records = folder.read({"a.jpg": 1, **litter}, no_fire=True)
    assert (fire_in(records), source.problems) == ({"a.jpg": False}, [])
    assert sorted(source.summary()["passed_over"]) == sorted(litter)
    assert some_of(source.summary()["passed_over"]).endswith("train.txt, ._a.jpg, .git/config")


def test_an_unread_label_contradicts_a_read_one_and_a_folder(folder):
    files = {"a.jpg": 1, "a.txt": "", "no-fire/b.jpg": 2, "no-fire/c.jpg": 3, "late.jsonl": '"a.jpg" "b.jpg"'}
    _, records = folder.read(files, classes=["fire"])
    assert list(fire_in(records).values()) == [None, None, False]


def test_vocs_lists_leave_its_negatives_alone(folder, voc_xml):
    lists = {"ImageSets/Main/train.txt": "gone\na\nb", "ImageSets/Main/fire_train.txt": "a  1\nb -1"}
    files = {"a.jpg": 1, "a.xml": voc_xml(("fire", 1, 1, 9, 9)), "b.jpg": 2, "b.xml": voc_xml(), **lists}
    assert fire_in(folder.read(files)[1]) == {"a.jpg": True, "b.jpg": False}


def test_a_source_is_copied_with_what_keeps_it_in_doubt(folder, folder_at, tmp_path):
    folder.write({"a.jpg": 1, "a.mat": b"\0", "b.jpg": 2, "c.jpg": 3, ".gitignore": "*", "dvc.yaml": ""})
    (folder.root / "b.txt").symlink_to("nowhere")
    intake.copy_source(folder.root, tmp_path / "copy", replace=False)
    source, records = folder_at(tmp_path / "copy").read(no_fire=True)
    assert list(fire_in(records).values()) == [None, None, False]
    assert source.summary()["passed_over"] == []


def test_no_fire_is_refused_where_it_would_do_nothing(folder):
    with pytest.raises(UserError, match=r"old\.rar: may hold labels"):
        prepare(folder.write({"a.jpg": 1, "old.rar": b"\0"}), SourceSettings(no_fire=True), "x")


@pytest.mark.parametrize("no_fire", [False, True])
def test_a_split_with_no_annotations_is_unknown(folder, no_fire):
    files = {"train/x.json": coco("a.jpg", "b.jpg", boxed=["a.jpg"]), "test/x.json": coco("c.jpg")}
    _, records = folder.read({"train/a.jpg": 1, "train/b.jpg": 2, "test/c.jpg": 3, **files}, no_fire=no_fire)
    assert fire_in(records) == {"test/c.jpg": None, "train/a.jpg": True, "train/b.jpg": False}


def test_a_file_that_has_no_class_for_fire_says_nothing_of_it(folder):
    files = {
        "f.json": coco("a.jpg", boxed=["a.jpg"]),
        "s.json": coco("a.jpg", "b.jpg", boxed=["a.jpg"], category="smoke"),
    }
    a, b = folder.read({"a.jpg": 1, "b.jpg": 2, **files})[0].records
    assert ([box.label for box in a.boxes], a.labelled, b.labelled) == (
        ["fire", "smoke"],
        ("fire", "smoke"),
        ("smoke",),
    )


@pytest.mark.parametrize("name", ["small_fire", "blaze", "fier", "火災", "Incendio"])
def test_a_class_that_may_be_fire_makes_no_negative_even_with_no_fire(folder, voc_xml, name):
    _, records = folder.read({"a.jpg": 1, "a.xml": voc_xml((name, 1, 1, 9, 9))}, no_fire=True)
    assert fire_in(records) == {"a.jpg": None}


@pytest.mark.parametrize(
    "expected",
    [
        {"fire": True, "fire/smoke": None, "normal": False},
        {"fire": True, "fire/no-fire": False, "fire/day": None},
        {"fire_videos/pos": True, "fire_videos/neg": None},
        {"Fire/burning": None, "Fire/idle": None},
        {"fire/train": True, "fire/test/images": True},
        {"fire/day": True, "fire/night": True, "fire/normal": None, "no-fire/day": False},
        {"wildfire": None, "positive": None, "no_fire_rooms": False, "galley": False},
        {"no-fire/fireplaces": None, "no-fire/lamps": False},
        {"fire/1": True, "fire/0": None, "fire/FalseAlarms": None, "fire/off": None, "no-fire": False},
        {"fire/fire": True, "fire/forest": False},
    ],
)
def test_folders_under_no_fire(folder, expected):
    source, records = folder.read({f"{name}/a.jpg": seed for seed, name in enumerate(expected)}, no_fire=True)
    assert fire_in(records) == {f"{name}/a.jpg": fire for name, fire in expected.items()}
    assert {problem.file for problem in source.problems} == {x for x in expected if expected[x] is None}


def test_a_zip_with_names_in_an_unknown_encoding_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr("XXXX/a.jpg", "")
    path = tmp_path / "a.zip"
    path.write_bytes(path.read_bytes().replace(b"XXXX", "火焰".encode("gbk")))
    with pytest.raises(UserError, match=r"a\.jpg' is not UTF-8"), archive.as_folder(path):
        pass


def mask(fire):
    image = Image.new("L", (96, 64))
    image.paste(255 * fire, (9, 9, 30, 30))
    return image


CORNERS = "<xmin>9</xmin><ymin>9</ymin><xmax>30</xmax><ymax>30</ymax>"
OBJECT = "<object><name>{}</name><bndbox>" + CORNERS + "</bndbox></object>"
REGION = {"value": {"x": 9, "y": 9, "width": 9, "height": 9, "rectanglelabels": ["fire"]}}
# Ways to say that the image of stem s shows fire or does not: read, unread, broken and gone astray.
LABELS = [
    lambda s, fire: (f"{s}.txt", LINE * fire),
    lambda s, fire: (f"{s}.txt", (LINE * fire).encode("utf-16")),
    lambda s, fire: (f"{s}.xml", f"<annotation>{OBJECT.format('fire') * fire}</annotation>"),
    lambda s, fire: (f"{s}.xml", f"<annotation>{OBJECT.format('火焰') * fire}</annotation>".encode("gbk")),
    lambda s, fire: (f"coco-{s}.json", coco(f"{s}.jpg", boxed=[f"{s}.jpg"] * fire)),
    lambda s, fire: (f"cut-{s}.json", json.dumps(coco(f"{s}.jpg", boxed=[f"{s}.jpg"] * fire))[:-9]),
    lambda s, fire: (
        f"{s}.json",
        {"imagePath": "", "shapes": [{"label": "fire", "points": [[9, 9]]}] * fire},
    ),
    lambda s, fire: (
        f"cvat-{s}.xml",
        f'<annotations><image name="{s}.jpg">{"""<tag label="fire"/>""" * fire}</image></annotations>',
    ),
    lambda s, fire: (
        f"tasks-{s}.json",
        json.dumps([{"data": {"image": f"/x/{s}.jpg"}, "annotations": [{"result": [REGION] * fire}]}]),
    ),
    lambda s, fire: (f"{s}_mask.png", mask(fire)),
    lambda s, fire: (f"rows-{s}.csv", f"file,label\n{s}.jpg,{'fire' if fire else 'no-fire'}"),
    lambda s, fire: (f"hot-{s}.csv", f"filename,fire\n{s}.jpg,{int(fire)}"),
    lambda s, fire: (f"{s}.jpg.json", {"objects": [{"classTitle": "fire"}] * fire}),
    lambda s, fire: (f"{s}.npy", b"\0"),
]
FOLDERS = ["", "fire", "no-fire", "fire/smoke", "fire/neg", "train/images", "valid/labels", "x/y", "normal"]
OTHERS = {
    "README.md": "fire",
    "classes.txt": "fire",
    "data.yaml": "names: [fire]",
    "x.bin": b"\0",
    "x.zip": b"",
    ".git/x": "",
    "cut.jpg": b"\xff\xd8\xff",
    "cut.mp4": b"",
}
places = st.sampled_from(FOLDERS)


@settings(max_examples=250)
@given(
    images=st.lists(st.tuples(places, st.sampled_from("abcd")), min_size=1, max_size=5, unique=True),
    labels=st.lists(
        st.tuples(places, st.sampled_from("abcde"), st.sampled_from(LABELS), st.booleans()), max_size=6
    ),
    others=st.lists(st.tuples(places, st.sampled_from(sorted(OTHERS))), max_size=3),
    no_fire=st.booleans(),
)
def test_any_mix_adds_up_and_loses_no_fire(tmp_path_factory, folder_at, images, labels, others, no_fire):
    folder = folder_at(tmp_path_factory.mktemp("mix"))
    files = {f"./{place}/{stem}.jpg": seed for seed, (place, stem) in enumerate(images)}
    files |= {f"./{place}/{name}": OTHERS[name] for place, name in others}
    burning = {}
    for place, stem, write, fire in labels:
        name, files[f"./{place}/{write(stem, fire)[0]}"] = write(stem, fire)
        burning[place, name] = stem if fire else None
    source, records = folder.read(files, no_fire=no_fire)

    on_disk = {str(path.relative_to(folder.root)) for path in folder.root.rglob("*") if path.is_file()}
    summary = source.summary()
    counts = summary["files"]
    assert counts["found"] == counts["read"] + counts["set_aside"] + counts["passed_over"] == len(on_disk)
    aside = {name for name, fate in source.files.items() if fate == "set_aside"}
    assert aside <= {problem.file for problem in source.problems}
    assert set(records) == {f"{place}/{stem}.jpg".lstrip("/") for place, stem in images}

    for stem in {stem for _, stem in images} & set(burning.values()):
        # Of several images with the name, the label may rightly go to just one.
        assert any(
            each.shows("fire") is not False for name, each in records.items() if name.endswith(f"{stem}.jpg")
        )
    for place, stem in images:
        beside = any(stem == burns for (where, _), burns in burning.items() if where == place)
        if beside or place == "fire":
            record = records[f"{place}/{stem}.jpg".lstrip("/")]
            titled = not beside and all(other.startswith("fire") for other, _ in images)
            assert record.shows("fire") is not False or (titled and source.format)
