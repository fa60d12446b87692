"""Augmentation is seeded, keeps boxes on their flames, and touches only the training split."""

import cv2
import numpy as np
import pytest

from curation import dataset
from curation.augmentation.copies import store_copies
from curation.augmentation.transforms import pipeline
from curation.dataset import Box, Record
from curation.settings import AugmentSettings

GEOMETRY = {"vertical_flip": 0.5, "quarter_turn": 1, "rotation": 1, "rotation_degrees": 45}
PLAIN = {"brightness": 0, "noise": 0, "cutout": 0}


def test_boxes_stay_tight_on_a_turned_flame():
    image = cv2.ellipse(np.zeros((200, 300, 3), np.uint8), (130, 100), (15, 40), 0, 0, 360, (255,) * 3, -1)
    augment = pipeline(AugmentSettings(**GEOMETRY, **PLAIN), seed=1)
    for _ in range(30):
        turned, boxes, labels = augment(image, np.array([[115, 60, 146, 141]]), np.array([7]))
        x, y, width, height = cv2.boundingRect((turned[..., 0] > 127).astype(np.uint8))
        assert boxes.tolist() == [pytest.approx([x, y, x + width, y + height], abs=2)]
        assert labels.tolist() == [7]


def test_the_seed_decides_everything_and_edge_boxes_are_accepted(picture):
    settings = AugmentSettings(**GEOMETRY, brightness=1, noise=1, cutout=1)
    sample = (np.array(picture(1)), np.array([[0, 0, 96.00001, 64], [40.2, 30.2, 40.7, 30.7]]), np.arange(2))
    first, again, other = (pipeline(settings, seed)(*sample) for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first[0], other[0])
    assert 0 in first[2]


@pytest.mark.parametrize("copies", [0, 2])
def test_stored_copies_are_of_training_images_only(folder, tmp_path, copies):
    images = folder.write({f"images/{split}.jpg": 1 for split in dataset.SPLITS}) / "images"
    boxes = (Box("smoke", (30, 20, 60, 40)),)
    records = [
        Record(name, images / f"{name}.jpg", 96, 64, "a", name, boxes, ("smoke",), split=name)
        for name in dataset.SPLITS
    ]
    dataset.save(folder.root, records)
    for out in ("one", "two"):
        store_copies(folder.root, tmp_path / out, AugmentSettings(copies=copies, **GEOMETRY))
    one, two = dataset.load(tmp_path / "one"), dataset.load(tmp_path / "two")
    assert [(each.group, each.split, each.boxes[0].label) for each in one] == [
        ("train", "train", "smoke")
    ] * copies
    assert [each.path.read_bytes() for each in one] == [each.path.read_bytes() for each in two]
    assert all(cv2.imread(each.path).shape[:2] == (each.height, each.width) for each in one)
