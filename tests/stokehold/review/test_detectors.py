"""Proposals are those of the model as it is now."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from curation import dataset
from curation.dataset import Record
from curation.review.catalogue import Catalogue
from stokehold.model_files import READY
from stokehold.review.detectors import CachedDetector
from training.inference.detections import Detections, model_digest, save_predictions
from training.models.trained import Model
from training.stages import predict_stage

MARKED = Detections(np.array([[1.0, 2, 3, 4]]), np.array([0.987]), np.array([0]))


def retrain(model_file):
    model = Model.load(model_file)
    description = model.description.model_copy(update={"thresholds": {"fire": 0.25}})
    replace(model, description=description).save(model_file)


@pytest.fixture
def catalogue(tmp_path):
    Image.new("RGB", (160, 120)).save(path := tmp_path / "a.jpg")
    return Catalogue([Record("a", path, 160, 120, "web", "a")], {}, {})


@pytest.fixture
def model_file(tmp_path):
    return shutil.copy(READY, tmp_path / "yolo.safetensors")


@pytest.mark.parametrize("writer", ["this model", "an earlier model", "unnamed"])
def test_the_pipelines_predictions_count_only_if_this_model_made_them(writer, model_file, catalogue):
    facts = {"thresholds": {"fire": 0.5}} | ({} if writer == "unnamed" else {"digest": model_digest(READY)})
    save_predictions(pipeline_predictions := model_file.with_suffix(".json"), {"a": MARKED}, facts)
    if writer == "an earlier model":
        retrain(model_file)
    items = catalogue.items([])
    CachedDetector(model_file, pipeline_predictions, model_file.parent / "cache").attach(items)
    scores = [found.scores.tolist() for found in items[0].predictions.values()]
    assert scores == ([[0.987]] if writer == "this model" else [])


def test_predictions_made_for_review_are_kept_until_the_model_changes(model_file, catalogue):
    items, cache = catalogue.items([]), model_file.parent / "cache"
    assert CachedDetector(model_file, None, cache).predict_missing(items) == items
    assert not CachedDetector(model_file, None, cache).predict_missing(items)
    retrain(model_file)
    assert CachedDetector(model_file, None, cache).predict_missing(items) == items
    assert items[0].predictions["yolo"].thresholds == {"fire": 0.25}


def test_the_predict_stage_names_its_model(model_file, catalogue, tmp_path):
    (tmp_path / "images").mkdir()
    record = catalogue.records[0]
    dataset.save(
        tmp_path, [replace(record, path=shutil.copy(record.path, tmp_path / "images/a.jpg"), split="val")]
    )
    predict_stage(tmp_path, model_file, tmp_path / "yolo.json")
    assert list(CachedDetector(model_file, tmp_path / "yolo.json", tmp_path / "cache").known) == ["a"]
