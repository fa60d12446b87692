from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.media.images import read_image
from curation.settings import AugmentSettings
from training.data.batches import Layout, draw, paint
from training.data.image_cache import CacheSchedule, fill
from training.data.toy_images import toy_records
from training.settings import CnnSvmSettings, SsdSettings, YoloSettings

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    "augment", [None, AugmentSettings(quarter_turn=0.5, rotation=0, cutout=0, noise=0, brightness=0)]
)
@pytest.mark.parametrize(
    "model", [YoloSettings(size=128, crop=0.75), SsdSettings(size=75, mosaic=0.5)], ids=["yolo", "ssd"]
)
def test_boxes_stay_on_their_flames(toys, model, augment):
    model = model.model_copy(update={"colour": 0.0, "batch": 32})
    batch = draw(fill(toys, model, augment, 0), model, 0)
    covered = total = 0
    for image, boxes, labels in zip(batch.images, batch.boxes, batch.labels, strict=True):
        flame, inside = image[0] > 0.8, torch.zeros_like(image[0], dtype=torch.bool)
        for x1, y1, x2, y2 in boxes[labels >= 0].round().int().tolist():
            inside[y1:y2, x1:x2] = True
            assert flame[y1:y2, x1:x2].float().mean() > 0.15
        covered, total = covered + (flame & inside).sum(), total + flame.sum()
    assert covered / total > 0.98


def test_painting_agrees_with_opencv(toys):
    cache = fill(toys[:2], YoloSettings(size=96), None, 0)
    scale, shift = np.array([1.5, 1.2]), np.array([-20.0, -7])
    layout = Layout(
        np.ones((1, 4), int),
        np.array([[64, 64]]),
        np.tile(scale, (1, 4, 1)),
        np.tile(shift, (1, 4, 1)),
        np.ones((1, 2)),
        64,
    )
    # OpenCV counts from the middle of the first pixel.
    warp = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    expected = cv2.warpAffine(read_image(toys[1].path), warp, (64, 64))
    assert np.abs(paint(layout, cache)[0].permute(1, 2, 0).numpy() * 255 - expected).max() < 5


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 99))
def test_any_image_shape_gives_valid_samples(tmp_path_factory, toys, width, height, step):
    path = tmp_path_factory.mktemp("shape") / "image.png"
    cv2.imwrite(str(path), np.full((height, width, 3), 200, np.uint8))
    box = replace(toys[0].boxes[0], xyxy=(0, 0, width, height))
    model = YoloSettings(size=64, crop=1, batch=4)
    batch = draw(
        fill([replace(toys[0], path=path, width=width, height=height, boxes=(box,))], model, None, 0),
        model,
        step,
    )
    assert batch.images.shape == (4, 3, 64, 64)
    assert ((batch.boxes >= 0) & (batch.boxes <= 64)).all()
    assert (batch.boxes[..., 2:] > batch.boxes[..., :2]).all()


def test_an_epoch_shows_each_image_once_across_the_processes(toys):
    model = CnnSvmSettings(size=64, batch=8, colour=0)
    cache = fill(toys[:16], model, None, 0)
    batches = [draw(cache, model, step, rank, 2) for step in (2, 3) for rank in (0, 1)]
    assert len({image.sum().item() for batch in batches for image in batch.images}) == 16
    assert all(torch.equal(batch.fire, batch.images[:, 0].amax((1, 2)) > 0.9) for batch in batches)


def test_each_tile_of_a_mosaic_keeps_its_own_labelled_classes(tmp_path):
    both, fire_only = toy_records(tmp_path, 2, 64, seed=0)
    cv2.imwrite(str(both.path), np.zeros((48, 64, 3), np.uint8))
    cv2.imwrite(str(fire_only.path), np.full((48, 64, 3), 255, np.uint8))
    model = YoloSettings(size=64, crop=1, classes=("fire", "smoke"), mosaic=1, colour=0)
    batch = draw(fill([both, replace(fire_only, labelled=("fire",))], model, None, 0), model, 0)
    smoke_known = batch.known_at(torch.cartesian_prod(*[torch.arange(64) + 0.5] * 2).flip(1))[..., 1]
    brightness = batch.images[:, 0].flatten(1)
    assert smoke_known[brightness < 0.1].all() and not smoke_known[brightness > 0.9].any()


def test_a_dataset_larger_than_the_cache_passes_through_in_parts(toys):
    model = YoloSettings(size=64, batch=4, cache_gb=10 * 4 * 64**2 / 1e9, redraws=1)
    caches = CacheSchedule(toys, model, None, 20, CPU)
    parts = {id(cache): cache for cache in [caches.at(step) for step in range(20)]}.values()
    assert max(len(cache.sizes) for cache in parts) <= 10
    assert sum(len(cache.sizes) for cache in parts) == len(toys)
    assert len({tuple(box) for cache in parts for box in cache.boxes[cache.labels >= 0]}) == 30
