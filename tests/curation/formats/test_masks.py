"""Masks as tools and public fire sets lay them out and save them."""

import pytest
from PIL import Image, ImageFilter

# In a picture of 96x64.
FIRE, SMOKE = (24, 16, 72, 48), (2, 2, 18, 14)
RED, GREEN = (255, 0, 0), (0, 255, 0)


def drawn(*patches, mode="L", palette=None):
    image = Image.new("P" if palette else mode, (96, 64))
    for colour, corners in patches:
        image.paste(colour, corners)
    if palette:
        image.putpalette([channel for colour in palette for channel in colour])
    return image


WHITE, BLACK = drawn((255, FIRE)), drawn()
NIGHT = Image.composite(Image.effect_mandelbrot((96, 64), (-2, -1, 1, 1), 99), BLACK, WHITE).convert("RGB")
VOC_PALETTE = [(0, 0, 0), (128, 0, 0), *[(9, 9, 9)] * 253, (224, 224, 192)]


def boxes(record):
    return [(box.label, box.xyxy) for box in record.boxes]


@pytest.mark.parametrize(
    ("photograph", "mask"),
    [
        ("dataset/img/fire{}.png", "dataset/gt/fire{}_gt.png"),  # BoWFire
        ("{}_rgb.png", "{}_gt.png"),  # Corsican
        ("Segmentation/Images/image_{}.jpg", "Segmentation/Masks/image_{}.png"),  # FLAME
        ("train/{}_jpg.rf.0a.jpg", "train/{}_jpg.rf.0a_mask.png"),  # Roboflow
        ("{}_json/img.png", "{}_json/label.png"),  # LabelMe
        ("images/image_{}.jpg", "masks/mask_{}.png"),
        ("images/train/{}.jpg", "masks/{}.png"),
        ("train/{}.jpg", "trainannot/{}.png"),
        ("{}.jpg", "{}.png"),
    ],
)
def test_layouts(folder, photograph, mask):
    files = {photograph.format(1): 1, photograph.format(2): 2, mask.format(1): WHITE, mask.format(2): BLACK}
    source, _ = folder.read(files)
    assert source.problems == []
    assert [(boxes(x), x.shows("fire")) for x in source.records] == [([("fire", FIRE)], True), ([], False)]


@pytest.mark.parametrize(
    ("suffix", "mask"),
    [
        ("png", WHITE.convert("1")),
        ("png", WHITE.filter(ImageFilter.BoxBlur(1))),
        ("png", WHITE.filter(ImageFilter.GaussianBlur(3))),
        ("png", WHITE.resize((48, 32))),
        ("png", drawn(((0, 0, 0, 255), FIRE), mode="RGBA")),
        ("png", drawn((1, (0, 0, 96, 64)), (0, FIRE), palette=[(255,) * 3, (0,) * 3])),
        ("jpg", WHITE),
    ],
)
def test_a_mask_saved_otherwise_than_its_neighbours(folder, suffix, mask):
    source, _ = folder.read({"a.jpg": 1, "b.jpg": 2, f"masks/a.{suffix}": mask, "masks/b.png": WHITE})
    assert source.problems == []
    assert [boxes(record) for record in source.records] == [[("fire", FIRE)]] * 2


@pytest.mark.parametrize(
    ("suffix", "mask"),
    [
        ("jpg", drawn((1, FIRE))),
        ("jpg", drawn((RED, FIRE), (GREEN, SMOKE), mode="RGB")),
        ("jpg", drawn((128, FIRE), (255, (0, 0, 16, 16)))),
        ("png", drawn(*[(n, (8 * n, 9, 8 * n + 6, 20)) for n in range(1, 11)])),
        ("png", drawn((255, (0, 0, 96, 64)), (0, (0, 30, 40, 64)))),
    ],
)
def test_a_mask_that_is_unclear_gives_no_box_and_no_negative(folder, suffix, mask):
    source, _ = folder.read({"a.jpg": 1, f"masks/a.{suffix}": mask}, no_fire=True)
    assert [(record.shows("fire"), record.boxes) for record in source.records] == [(None, ())]


BOTH = drawn((1, FIRE), (2, SMOKE))


@pytest.mark.parametrize(
    "files",
    [
        {"masks/fire/a.png": WHITE, "masks/smoke/a.png": drawn((255, SMOKE))},
        {"a_mask.png": BOTH, "_classes.csv": "Pixel Value, Class\n0, background\n1, fire\n2, smoke"},
        {"SegmentationClass/a.png": BOTH, "class_names.txt": "_background_\nfire\nsmoke"},
        {
            "SegmentationClass/a.png": drawn((RED, FIRE), (GREEN, SMOKE), mode="RGB"),
            "SegmentationObject/a.png": drawn(((128, 0, 0), FIRE), ((0, 128, 0), SMOKE), mode="RGB"),
            "labelmap.txt": "# label:color\nbackground:0,0,0::\nfire:255,0,0::\nsmoke:0,255,0::",
            "ImageSets/Segmentation/default.txt": "a\n",
        },
    ],
)
def test_fire_and_smoke(folder, files):
    source, _ = folder.read({"a.jpg": 1, **files})
    [record] = source.records
    assert source.problems == []
    assert (sorted(boxes(record)), record.labelled) == ([("fire", FIRE), ("smoke", SMOKE)], ("fire", "smoke"))


@pytest.mark.parametrize(
    "settings", [{"rename": {"1": "smoke"}}, {"classes": ["background", "smoke", "fire"]}]
)
def test_the_only_value_is_what_the_user_says(folder, settings):
    outlined = drawn((255, (20, 12, 76, 52)), (1, FIRE), palette=VOC_PALETTE)
    assert boxes(folder.read({"a.jpg": 1, "masks/a.png": outlined}, **settings)[1]["a.jpg"]) == [
        ("smoke", FIRE)
    ]


def test_a_legend_names_white_too(folder):
    files = {"a.jpg": 1, "masks/a.png": WHITE, "labelmap.txt": "background:0,0,0::\nsmoke:255,255,255::"}
    assert boxes(folder.read(files)[1]["a.jpg"]) == [("smoke", FIRE)]


def test_a_dark_photograph_beside_its_mask(folder):
    [record] = folder.read({"with masks/a.jpg": NIGHT, "with masks/a_mask.png": WHITE})[0].records
    assert boxes(record) == [("fire", FIRE)]


def test_dark_photographs_are_no_masks(folder):
    files = {"seg/images/a.jpg": NIGHT, "seg/masks/a.png": WHITE, "aft/b.jpg": 2, "covered/b.jpg": BLACK}
    fire = {name: record.shows("fire") for name, record in folder.read(files)[1].items()}
    assert fire == {"seg/images/a.jpg": True, "aft/b.jpg": None, "covered/b.jpg": None}
