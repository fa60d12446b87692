"""Each format is recognised, and what it does not say stays unknown."""

import pytest

from curation.settings import SourceSettings
from curation.sources.ingest import prepare
from stokehold_core.errors import UserError

LINE = "0 0.5 0.5 0.5 0.25\n"
CORNERS = (24, 24, 72, 40)
HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax"


def boxes(record):
    return [(box.label, box.xyxy) for box in record.boxes]


def coco(file_name="a.jpg", annotations=({"bbox": [24, 24, 48, 16]},)):
    return {
        "categories": [
            {"id": 0, "name": "everything"},
            {"id": 7, "name": "Flame"},
            {"id": 8, "name": "smoke"},
        ],
        "images": [{"id": 3, "file_name": file_name, "width": 96, "height": 64}],
        "annotations": [{"image_id": 3, "category_id": 7, **each} for each in annotations],
    }


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("yolo", {"images/train/a.jpg": 1, "labels/train/a.txt": LINE, "data.yaml": "names: {0: fire}"}),
        ("yolo", {"train/images/a.jpg": 1, "train/labels/a.txt": LINE, "data.yaml": "names: [Fire]"}),
        (
            "yolo",
            {"obj/a.JPG": 1, "obj/A.TXT": "\ufeff\r\n" + LINE.replace("\n", "\r\n"), "obj.names": "fire\r\n"},
        ),
        ("yolo", {"pics/a.jpg": 1, "txt/a.txt": "0\t0,5\t0,5\t0,5\t0,25", "classes.txt": "\ufefffire"}),
        ("yolo", {"a.jpg": 1, "a.txt": "0.0,0.5,0.5,0.5,0.25,0.9", "classes.txt": "flames"}),
        ("yolo", {"a.jpg": 1, "a.txt": "0 .25 .375 .75 .5 .5 .625", "classes.txt": "fire"}),
        ("yolo", {"火 e\u0301&=,.jpg": 1, "火 \xe9&=,.txt": LINE, "classes.txt": "火"}),
        ("coco", {"train/a.jpg": 1, "train/_annotations.coco.json": coco()}),
        ("coco", {"val2017/a.jpg": 1, "annotations/instances_val2017.json": coco("C:\\old\\A.jpg")}),
        ("coco", {"a.jpg": 1, "x.json": coco(annotations=[{"segmentation": [[24, 24, 72, 30, 50, 40]]}])}),
        ("tensorflow-csv", {"a.jpg": 1, "x.csv": f"{HEADER}\na.jpg,96,64,fire,24,24,72,40"}),
        ("tensorflow-csv", {"a.jpg": 1, "x.csv": f"Boxes\n\n{HEADER.upper()}\n,,\na.jpg,,,Fire,24,24,72,40"}),
        (
            "tensorflow-csv",
            {"a.jpg": 1, "x.csv": HEADER.replace(",", ";") + "\r\na.jpg;96;64;fire;24,0;24;72;40"},
        ),
    ],
)
def test_every_spelling_gives_the_same_box(folder, kind, files):
    source, _ = folder.read(files)
    assert (source.format, source.problems) == (kind, [])
    assert [(boxes(record), record.labelled) for record in source.records] == [
        ([("fire", CORNERS)], ("fire",))
    ]


def test_voc_trusts_the_file_name_before_the_name_inside(folder, voc_xml):
    _, records = folder.read(
        {
            **{f"JPEGImages/{name}.jpg": seed for seed, name in enumerate("abc")},
            "Annotations/a.xml": voc_xml(("fire", *CORNERS), filename="b.jpg"),
            "Annotations/renamed.xml": voc_xml(("fire", 1, 2, 3, 4), filename="c.jpg"),
        }
    )
    assert [boxes(record) for record in records.values()] == [
        [("fire", CORNERS)],
        [],
        [("fire", (1, 2, 3, 4))],
    ]


def test_a_missing_label_is_unknown_and_an_empty_one_is_negative(folder):
    files = {"a.jpg": 1, "a.txt": LINE, "empty.jpg": 2, "empty.txt": "", "missing.jpg": 3}
    source, records = folder.read(files, classes=["fire", "smoke"])
    assert [record.shows("fire") for record in records.values()] == [True, False, None]
    assert [problem.file for problem in source.problems] == ["missing.jpg"]
    assert folder.read(classes=["fire"], no_fire=True)[1]["missing.jpg"].shows("fire") is False


def test_smoke_that_is_listed_but_never_boxed_is_unknown_unless_the_user_says(folder):
    assert folder.read({"a.jpg": 1, "x.json": coco()})[1]["a.jpg"].shows("smoke") is None
    assert folder.read(labelled=["fire", "smoke"])[1]["a.jpg"].shows("smoke") is False


def test_class_numbers_without_names_are_never_guessed(folder):
    source, records = folder.read({"a.jpg": 1, "a.txt": LINE})
    assert (records["a.jpg"].boxes, records["a.jpg"].labelled) == ((), ())
    with pytest.raises(UserError, match="--classes"):
        source.require_class_names()
    assert boxes(folder.read(classes=["smoke", "fire"])[1]["a.jpg"]) == [("smoke", CORNERS)]


def test_one_stray_class_number_costs_only_its_own_image(folder):
    folder.write({"a.jpg": 1, "a.txt": LINE, "b.jpg": 2, "b.txt": "7 .5 .5 .2 .2", "classes.txt": "fire"})
    source = prepare(folder.root, SourceSettings(), "stray")
    assert [record.shows("fire") for record in source.records] == [True, None]


def test_datasets_side_by_side_keep_their_own_class_order(folder):
    files = {
        f"{part}/{name}": content for part in "xyz" for name, content in {"a.jpg": 1, "a.txt": LINE}.items()
    }
    _, records = folder.read({**files, "x/classes.txt": "fire\nsmoke", "y/data.yaml": "names: [smoke, fire]"})
    assert [[box.label for box in record.boxes] for record in records.values()] == [["fire"], ["smoke"], []]


def test_a_label_never_goes_to_a_namesake_in_another_split(folder, folder_at, tmp_path):
    _, records = folder.read({"train/labels/a.txt": LINE, "valid/images/a.jpg": 1}, classes=["fire"])
    assert records["valid/images/a.jpg"].boxes == ()
    _, records = folder_at(tmp_path / "other").read({"train/x.json": coco(), "valid/a.jpg": 1})
    assert records["valid/a.jpg"].boxes == ()


def test_an_unknown_class_that_may_be_fire_does_not_make_a_negative(folder, voc_xml):
    names = ("fire", "small_fire", "person")
    files = {f"{name}.jpg": seed for seed, name in enumerate(names)}
    source, records = folder.read(files | {f"{name}.xml": voc_xml((name, *CORNERS)) for name in names})
    assert [records[f"{name}.jpg"].shows("fire") for name in names] == [True, None, False]
    assert source.unknown_names == ["person", "small_fire"]
    assert boxes(folder.read(rename={"Small_Fire": "fire"})[1]["small_fire.jpg"]) == [("fire", CORNERS)]


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        ((90, 10, 190, 20), "mostly outside"),
        ((50, 10, 20, 20), "wrong way round"),
        ((10, 10, 10, 20), "no area"),
        ((10, "nan", 20, 20), "not a number"),
        ((0.1, 0.1, 0.5, 0.5), "fractions"),
    ],
)
def test_an_unusable_box_is_listed_and_leaves_a_fire_without_a_box(folder, voc_xml, box, reason):
    source, records = folder.read({"a.jpg": 1, "a.xml": voc_xml(("fire", *box))})
    [problem] = source.problems
    assert (problem.file, problem.line, reason in problem.reason) == ("a.xml", 2, True)
    assert records["a.jpg"].labelled == ()
    assert records["a.jpg"].shows("fire") is not False


def test_a_box_slightly_outside_is_clipped(folder, voc_xml):
    source, records = folder.read({"a.jpg": 1, "a.xml": voc_xml(("fire", -2, 10, 98, 65))})
    assert (boxes(records["a.jpg"]), source.boxes_clipped) == ([("fire", (0, 10, 96, 64))], 1)


def test_boxes_follow_a_resized_image_but_not_one_of_another_shape(folder, voc_xml):
    files = {"a.xml": voc_xml(("fire", 48, 48, 144, 80), size=(192, 128)), "a.jpg": 1, "b.jpg": 2}
    source, records = folder.read(files | {"b.xml": voc_xml(("fire", *CORNERS), size=(100, 100))})
    assert [boxes(record) for record in records.values()] == [[("fire", CORNERS)], []]
    assert "100x100" in source.problems[0].reason


@pytest.mark.parametrize(
    "broken",
    [
        {"b.txt": "title\n"},
        {"b.txt": LINE.encode("utf-16")},
        {"b.xml": "<annotation><object>"},
        {"b.xml": '<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>'},
        {"x.json": '{"images": [{"id": 1, "file_name": "b.jpg"'},
        {"x.json": {**coco("b.jpg"), "annotations": [7]}},
    ],
)
def test_a_broken_label_never_passes_for_no_fire(folder, broken):
    source, records = folder.read({"b.jpg": 2, **broken}, classes=["fire"], no_fire=True)
    assert records["b.jpg"].shows("fire") is None
    assert source.problems[0].file in broken
    with pytest.raises(UserError, match="None of the labels"):
        prepare(folder.root, SourceSettings(classes=["fire"]), "broken")


def test_class_folders_say_whether_there_is_fire_but_not_where(folder):
    names = ("fire/fire_images/a.jpg", "fire/NonFire/b.jpg", "fire/fire_station/c.jpg", "fire/Smoke/d.jpg")
    source, records = folder.read({name: seed for seed, name in enumerate(names)})
    assert source.format == "class-folders"
    assert [(records[name].shows("fire"), records[name].labelled) for name in names] == [
        (True, ()),
        (False, ("fire",)),
        (None, ()),
        (None, ()),
    ]


def test_a_bare_folder_is_no_fire_only_when_the_user_says_so(folder_at, tmp_path):
    folder = folder_at(tmp_path / "no-fire")
    assert folder.read({"kitchen/a.jpg": 1})[0].records[0].shows("fire") is None
    [record] = folder.read(no_fire=True)[0].records
    assert (record.shows("fire"), record.shows("smoke")) == (False, None)
