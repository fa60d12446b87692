"""What labelling tools export: every shape becomes the box that a person would draw."""

import base64
import io
import json
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as rle

from curation import dataset, export
from curation.settings import SourceSettings
from curation.sources.ingest import prepare
from stokehold_core.errors import UserError

# In a picture of 96x64.
CORNERS = (24, 16, 72, 48)
LINE = "0 0.5 0.5 0.5 0.5"


def drawn(*patches, mode="L"):
    image = Image.new(mode, (96, 64))
    for colour, corners in patches:
        image.paste(colour, corners)
    return image


def labelme(kind, points, **more):
    shapes = [{"label": "Fire", "shape_type": kind, "points": points}]
    return {"shapes": shapes, "imagePath": "..\\a.jpg", "imageWidth": 96, "imageHeight": 64, **more}


def cvat(shape):
    return f'<annotations><image name="x/a.jpg" width="96" height="64">{shape}</image></annotations>'


def task(*values, image="/data/upload/1/0a1b2c3d-a.jpg", **annotation):
    results = [{"id": "r", "original_width": 96, "original_height": 64, "value": each} for each in values]
    return {
        "data": {"image": image},
        "annotations": [{"result": [*results, {"type": "relation"}], **annotation}],
    }


def short_task(**results):
    row = {"image": "/data/upload/1/0a1b2c3d-a.jpg", "id": 1, "annotator": 1, "annotation_id": 1, **results}
    return json.dumps([row])


def supervisely(**shape):
    return {"tags": [], "size": {"height": 64, "width": 96}, "objects": [{"classTitle": "fire", **shape}]}


def bitmap(width, height):
    Image.new("1", (width, height), 1).save(png := io.BytesIO(), "PNG")
    return base64.b64encode(zlib.compress(png.getvalue())).decode()


def coco(**annotation):
    return {
        "categories": [{"id": 1, "name": "fire"}],
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 1, **annotation}],
    }


def voc(inside, head=""):
    return f"{head}<annotation><object>{inside}</object></annotation>"


BOX = "<bndbox><xmin>24</xmin><ymin>16</ymin><xmax>72</xmax><ymax>48</ymax></bndbox>"
PERCENT = {"x": 25, "y": 25, "width": 50, "height": 50}
FIRE = {"rectanglelabels": ["fire"]}
WHITE = drawn((255, CORNERS))
RUNS = rle.encode(np.asfortranarray(np.asarray(WHITE) // 255))
POINTS = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in ((24, 16), (72, 20), (30, 48)))


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("labelme", {"a.json": labelme("rectangle", [[72, 16], [24, 48]])}),
        ("labelme", {"json/a.json": labelme("rectangle", [[24, 16], [72, 16], [72, 48], [24, 48]])}),
        ("labelme", {"renamed.json": labelme("polygon", [[24, 16], [72, 20], [30, 48]])}),
        ("cvat", {"x.xml": cvat('<box label="fire" xtl="24" ytl="16" xbr="72" ybr="48"/>')}),
        ("cvat", {"x.xml": cvat('<box label="fire" xtl="32" ytl="8" xbr="64" ybr="56" rotation="90"/>')}),
        ("cvat", {"x.xml": cvat('<polygon label="fire" points="24,16;72,20;30,48"/><tag label="fire"/>')}),
        ("cvat", {"x.xml": cvat('<ellipse label="fire" cx="48" cy="32" rx="16" ry="24" rotation="90"/>')}),
        ("cvat", {"x.xml": cvat('<mask label="fire" rle="0" left="24" top="16" width="48" height="32"/>')}),
        ("label-studio", {"x.json": json.dumps([task(PERCENT | FIRE)])}),
        (
            "label-studio",
            {"x.json": json.dumps([task(PERCENT, {"labels": ["fire"]}, image="/f/?d=x%2Fa.jpg")])},
        ),
        (
            "label-studio",
            {
                "x.json": json.dumps(
                    [task({"x": 75, "y": 25, "width": 100 / 3, "height": 75, "rotation": 90} | FIRE)]
                )
            },
        ),
        (
            "label-studio",
            {
                "x.json": json.dumps(
                    [task({"points": [[25, 25], [75, 30], [30, 75]], "polygonlabels": ["fire"]})]
                )
            },
        ),
        ("label-studio", {"x.json": short_task(label=[PERCENT | FIRE])}),
        (
            "supervisely",
            {
                "ann/a.jpg.json": supervisely(
                    geometryType="rectangle", points={"exterior": [[24, 16], [71, 47]]}
                )
            },
        ),
        ("supervisely", {"a.json": supervisely(points={"exterior": [[24, 16], [72, 20], [30, 48]]})}),
        ("supervisely", {"a.json": supervisely(bitmap={"origin": [24, 16], "data": bitmap(48, 32)})}),
        ("coco", {"x.json": coco(bbox=[32, 8, 32, 48], attributes={"rotation": 270})}),
        ("coco", {"x.json": coco(segmentation={"size": [64, 96], "counts": RUNS["counts"].decode()})}),
        ("coco", {"x.json": coco(segmentation={"size": [64, 96], "counts": [1552, *[32] * 95, 1552]})}),
        ("coco", {"a.json": coco(caption="a drill"), "b.json": coco(bbox=[24, 16, 48, 32])}),
        (
            "coco",
            {"x.json": json.dumps(coco(bbox=[24, 16, 48, 32])).replace("a.jpg", "a.png").encode("utf-16")},
        ),
        (
            "voc",
            {
                "a.xml": voc(f"<name>火焰</name>{BOX}", '<?xml version="1.0" encoding="GB2312"?>').encode(
                    "gbk"
                )
            },
        ),
        ("voc", {"a.xml": voc(f"<name>fire</name><polygon>{POINTS}</polygon>")}),
        ("yolo", {"a.txt": f"{LINE} .5 .9 .5 .1", "data.yaml": "kpt_shape: [2, 2]\nnames: [fire]"}),
        ("yolo", {"a.txt": f"{LINE} .5 .9 2 .5 .1 0", "classes.txt": "fire"}),
        ("yolo", {"labels/a.jpg.txt": LINE, "cfg/ship.yaml": "names: [fire]", "train.txt": "./a.jpg"}),
        ("masks", {"masks/a.png": WHITE}),
        ("masks", {"a_mask.png": WHITE.convert("1")}),
        ("masks", {"gt/a_gt.jpg": WHITE}),
        ("masks", {"verdad/a.png": drawn((1, CORNERS))}),
        ("masks", {"SegmentationClass/a.png": drawn(((250, 0, 0), CORNERS), mode="RGB")}),
        ("masks", {"masks/a.png": drawn((255, (24, 16, 47, 48)), (255, (48, 20, 72, 48)))}),
    ],
)
def test_every_shape_gives_the_same_box(folder, kind, files):
    source, _ = folder.read({"a.jpg": 1, **files})
    assert (source.format, source.problems) == (kind, [])
    [record] = source.records
    assert [(box.label, box.xyxy) for box in record.boxes] == [("fire", CORNERS)]
    assert record.labelled == ("fire",)


@pytest.mark.parametrize(
    ("files", "fire"),
    [
        ({"a.json": labelme("point", [[30, 30]])}, True),
        ({"a.json": labelme("point", [], flags={"fire": True}, shapes=[])}, True),
        ({"x.xml": cvat('<tag label="fire"/>')}, True),
        ({"x.json": json.dumps([task({"format": "rle", "brushlabels": ["fire"]})])}, True),
        ({"x.json": json.dumps([task({"choices": ["Fire"]})])}, True),
        ({"x.json": json.dumps([task(PERCENT | FIRE, was_cancelled=True)])}, None),
        ({"x.xml": '<annotations><track label="fire"><box frame="0"/></track></annotations>'}, None),
        ({"x.csv": "id,file,label\n7,a.jpg,fire"}, True),
        ({"x.json": json.dumps([task({"choices": ["Yes"]})])}, None),
        ({"x.json": json.dumps([task({"taxonomy": [["hazard", "fire"]]})])}, True),
        ({"x.json": short_task(choice="Fire")}, True),
        ({"x.json": short_task(choice={"choices": ["Night", "Fire"]})}, True),
        ({"x.json": short_task(annotation_id=None)}, None),
        ({"_classes.csv": "filename, fire, nofire\na.jpg, 1, 0"}, True),
        ({"_classes.csv": "filename, fire, small_fire\na.jpg, 0, 1"}, None),
        ({"_classes.csv": "filename, Unlabeled, fire\na.jpg, 1, 0"}, None),
        ({"masks/a.png": ImageOps.invert(WHITE)}, None),
    ],
)
def test_what_gives_no_box_makes_no_negative(folder, files, fire):
    [record] = folder.read({"a.jpg": 1, **files}, no_fire=True)[0].records
    assert (record.shows("fire"), record.boxes, record.labelled) == (fire, (), ())


def test_a_zero_under_fire_is_a_negative(folder):
    table = "filename, Fire, Smoke\na.jpg, 0, 1\nb.jpg, 0, 0"
    source, _ = folder.read({"a.jpg": 1, "b.jpg": 2, "_classes.csv": table})
    assert [(each.shows("fire"), each.present) for each in source.records] == [
        (False, ("smoke",)),
        (False, ()),
    ]


def test_masks_of_several_values_need_names(folder):
    both = drawn((1, (0, 0, 20, 20)), (2, CORNERS))
    folder.write({"images/a.jpg": 1, "images/b.jpg": 2, "masks/a.png": both, "masks/b.png": drawn()})
    with pytest.raises(UserError, match="--classes"):
        prepare(folder.root, SourceSettings(), "masks")
    named = folder.read(classes=["background", "smoke", "fire"])[1]
    mapped = folder.read({"labelmap.txt": "# name\nbackground:0,0,0::\nsmoke:9,9,9::\nfire:200,0,0::"})[1]
    for a, b in (named.values(), mapped.values()):
        assert [(box.label, box.xyxy) for box in a.boxes] == [("smoke", (0, 0, 20, 20)), ("fire", CORNERS)]
        assert (b.shows("fire"), b.shows("smoke")) == (False, False)


def test_a_folder_says_what_its_masks_show(folder):
    _, records = folder.read({"images/a.jpg": 1, "smoke_masks/a.png": WHITE})
    assert (records["images/a.jpg"].shows("smoke"), records["images/a.jpg"].shows("fire")) == (True, None)


def test_photographs_are_never_masks(folder):
    night = drawn(((250, 140, 20), (40, 30, 50, 45)), mode="RGB")
    files = {"masks/a.jpg": 1, "helmets/a.jpg": 2, "fire/b.jpg": night, "no-fire/b.jpg": 3}
    assert set(folder.read(files)[1]) == set(files)


def test_batches_with_the_same_names_keep_their_own_labels(folder):
    files = {f"{n}/pics/1.jpg": n for n in (1, 2)} | {"1/yolo-txt/1.txt": LINE, "2/yolo-txt/1.txt": ""}
    source, _ = folder.read(files, classes=["fire"])
    assert [record.shows("fire") for record in source.records] == [True, False]


@pytest.mark.parametrize("to", ["coco", "voc"])
def test_crowds_and_difficult_boxes_stay_unscored(folder, folder_at, tmp_path, to):
    files = {
        "x.json": coco(bbox=[24, 16, 48, 32], iscrowd=1),
        "b.xml": voc(f"<name>fire</name><difficult>1</difficult>{BOX}"),
    }
    source, _ = folder.read({"a.jpg": 1, "b.jpg": 2, **files})
    assert [(box.crowd, box.scored) for each in source.records for box in each.boxes] == [
        (True, False),
        (False, False),
    ]
    export.convert(folder.root, tmp_path / "out", to, SourceSettings())
    records = (
        dataset.load(tmp_path / "out") if to == "coco" else folder_at(tmp_path / "out").read()[0].records
    )
    assert [box.scored for each in records for box in each.boxes] == [False, False]


@pytest.mark.parametrize("telling", ["stored", "upright", None])
@pytest.mark.parametrize("orientation", [2, 3, 4])
def test_one_image_on_its_side_shows_whether_a_source_heeded_exif(folder, voc_xml, orientation, telling):
    folder.write({"note.md": ""})
    flame, seen = (8, 16, 40, 24), {}
    for name, code in {"a": orientation, **({"b": 6} if telling else {})}.items():
        image = drawn((255, flame))
        exif = image.getexif()
        exif[0x0112] = code
        image.save(folder.root / f"{name}.png", exif=exif)
        seen[name] = ImageOps.exif_transpose(image)
        labelled = image if telling == "stored" else seen[name]
        folder.write({f"{name}.xml": voc_xml(("fire", *labelled.getbbox()), size=labelled.size)})
    source, records = folder.read()
    assert records["a.png"].boxes[0].xyxy == seen["a"].getbbox()
    assert ["EXIF" in problem.reason for problem in source.problems] == [True] * (telling is None)
