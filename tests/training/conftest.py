from dataclasses import replace

import pytest

from training.data.toy_images import toy_records


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """40 images of 96x72, a quarter without fire, split 24:8:8."""
    records = toy_records(tmp_path_factory.mktemp("toy"), 40, 96, seed=0)
    splits = ["train"] * 24 + ["val"] * 8 + ["test"] * 8
    return [replace(record, split=split) for record, split in zip(records, splits, strict=True)]


@pytest.fixture(scope="session")
def fires(toys):
    return [record for record in toys if record.boxes][:8]


@pytest.fixture(scope="session")
def overfitted_yolo(fires):
    from training.settings import YoloSettings
    from training.trainer import train

    settings = YoloSettings(size=96, crop=1, batch=8, steps=100, mosaic=0, zoom=1, stretch=1, validations=1)
    return train(fires, fires, settings).model


@pytest.fixture(scope="session")
def yolo_file(overfitted_yolo, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "yolo.safetensors"
    overfitted_yolo.save(path)
    return path
