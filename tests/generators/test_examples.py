import runpy

import numpy as np
import pytest
from PIL import Image

from curation import dataset


@pytest.fixture
def example(checkout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(checkout / "examples" / f"{name}.py"))


def test_spray_fires(example, tmp_path):
    records = example("spray_fires")["records"]
    assert {Image.open(record.path).size for record in records} == {(320, 180)}
    assert {"spray"} <= {box.attributes["kind"] for x in records for box in x.boxes} <= {"spray", "pool"}
    assert np.mean([record.shows("fire") for record in records]) > 0.55
    assert (tmp_path / "spray-fires/preview.jpg").exists()


def test_hard_negatives(example):
    records = example("hard_negatives")["records"]
    assert len(records) == 24 and not any(record.boxes for record in records)
    assert sum("sodium-lamp" in record.attributes["nuisances"] for record in records) >= 8


def test_one_image_is_the_one_that_generate_writes(example, generated, tmp_path):
    sample, record = example("one_image")["sample"], dataset.load(generated)[0]
    assert (sample.record.id, sample.labels) == (record.id, tuple(box.label for box in record.boxes))
    assert np.array_equal(sample.image, Image.open(record.path))
    assert sample.boxes.ravel() == pytest.approx([value for box in record.boxes for value in box.xyxy])
    assert sample.masks.shape == (len(record.boxes), record.height, record.width)
    assert np.asarray(Image.open(tmp_path / "cut-out.png")).any()
