"""Exported masks are the dataset's own, and no box without one is lost or passed off as one."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as rle

from curation import dataset
from curation.dataset import Box, Record
from curation.export import export
from curation.settings import SourceSettings
from curation.sources import reading
from stokehold_core.errors import UserError


def masked(label, *rectangles):
    """Each rectangle turns its pixels over, which makes pieces and holes."""
    mask = np.zeros((64, 96), np.uint8)
    for x, y, width, height in rectangles:
        mask[y : y + height, x : x + width] ^= 1
    (x, y, width, height), counts = cv2.boundingRect(mask), rle.encode(np.asfortranarray(mask))["counts"]
    return Box(label, (x, y, x + width, y + height), mask={"size": [64, 96], "counts": counts.decode()})


def saved(folder, **boxes):
    path = folder.write({"images/a.jpg": 1}) / "images/a.jpg"
    records = [
        Record(x, path, 96, 64, x, x, each, dataset.CLASSES, split="train") for x, each in boxes.items()
    ]
    dataset.save(folder.root, records)
    return folder.root


def filled(line):
    """As Ultralytics fills a polygon."""
    points = np.array(line.split()[1:], float).reshape(-1, 2) * (96, 64)
    assert len(points) >= 3
    return cv2.fillPoly(np.zeros((64, 96), np.uint8), [points.astype(np.int32)], 1)


RECTANGLE = st.tuples(st.integers(0, 95), st.integers(0, 63), st.integers(1, 60), st.integers(1, 60))


@settings(max_examples=25)
@given(st.lists(RECTANGLE, min_size=1, max_size=3).filter(lambda each: rle.area(masked("fire", *each).mask)))
def test_a_polygon_covers_its_mask_and_little_else(tmp_path_factory, folder_at, rectangles):
    root, box = tmp_path_factory.mktemp("polygon"), masked("fire", *rectangles)
    export(saved(folder_at(root / "in"), a=(box,)), root / "out", "yolo-seg")
    (line,) = (root / "out/train/labels/a.txt").read_text().splitlines()
    drawn, mask = filled(line), rle.decode(box.mask)
    assert drawn[mask > 0].all()
    assert drawn[mask == 0].sum() <= 96 * (len(rectangles) - 1)  # the lines that join pieces


def test_a_png_has_fire_over_smoke_and_reads_back(folder, tmp_path):
    fire, smoke = masked("fire", (10, 20, 20, 20)), masked("smoke", (5, 5, 40, 20))
    export(saved(folder, a=(fire, smoke), clear=()), tmp_path / "out", "png")
    values = np.asarray(Image.open(tmp_path / "out/train/masks/a.png"))
    assert np.array_equal(values, np.where(rle.decode(fire.mask), 1, 2 * rle.decode(smoke.mask)))
    assert not np.asarray(Image.open(tmp_path / "out/train/masks/clear.png")).any()
    assert reading.read(tmp_path / "out", SourceSettings()).summary()["boxes"] == {"fire": 1, "smoke": 1}


@pytest.mark.parametrize("to", ["yolo-seg", "png"])
def test_an_image_with_a_box_that_has_no_true_mask_is_left_out_and_counted(folder, tmp_path, to):
    fire = masked("fire", (10, 20, 20, 20))
    bare, moved = replace(fire, mask=None), replace(fire, xyxy=(10, 20, 50, 40))
    done = export(saved(folder, a=(fire,), clear=(), bare=(fire, bare), moved=(moved,)), tmp_path / "out", to)
    assert done.unmasked == {"bare": 1, "moved": 1}
    assert {path.stem for path in (tmp_path / "out/train").glob("*/*")} == {"a", "clear"}
    with pytest.raises(UserError, match="only generated images"):
        export(saved(folder, clear=(), bare=(bare,)), tmp_path / "none", to)
    assert not (tmp_path / "none").exists()
