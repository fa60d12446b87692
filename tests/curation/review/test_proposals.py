"""Proposals are those of the model as it is now."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from curation import dataset
from stokehold.model_files import READY
from stokehold.review.proposals import Opinion
from training.inference.detections import Detections, model_digest, save_predictions
from training.models.trained import Model
from training.stages import predict_stage

MARKED = Detections(np.array([[1.0, 2, 3, 4]]), np.array([0.987]), np.array([0]))


def retrain(model_file):
    model = Model.load(model_file)
    description = model.description.model_copy(update={"thresholds": {"fire": 0.25}})
    replace(model, description=description).save(model_file)


@pytest.fixture
def model_file(tmp_path):
    return shutil.copy(READY, tmp_path / "yolo.safetensors")


@pytest.mark.parametrize("writer", ["this model", "an earlier model", "unnamed"])
def test_the_pipelines_predictions_count_only_if_this_model_made_them(writer, model_file, collection):
    facts = {"thresholds": {"fire": 0.5}} | ({} if writer == "unnamed" else {"digest": model_digest(READY)})
    save_predictions(pipelines := model_file.with_suffix(".json"), {"a": MARKED}, facts)
    if writer == "an earlier model":
        retrain(model_file)
    items = collection.items([])[:1]
    Opinion(model_file, pipelines, model_file.parent / "cache").attach(items)
    scores = [found.scores.tolist() for found in items[0].findings.values()]
    assert scores == ([[0.987]] if writer == "this model" else [])


def test_predictions_made_for_review_are_kept_until_the_model_changes(model_file, collection):
    items, cache = collection.items([])[:1], model_file.parent / "cache"
    assert Opinion(model_file, None, cache).complete(items) == items
    assert not Opinion(model_file, None, cache).complete(items)
    retrain(model_file)
    assert Opinion(model_file, None, cache).complete(items) == items
    assert items[0].findings["yolo"].thresholds == {"fire": 0.25}


def test_the_predict_stage_names_its_model(model_file, collection, tmp_path):
    (tmp_path / "images").mkdir()
    record = collection.records[0]
    dataset.save(
        tmp_path, [replace(record, path=shutil.copy(record.path, tmp_path / "images/a.jpg"), split="val")]
    )
    predict_stage(tmp_path, model_file, tmp_path / "yolo.json")
    assert list(Opinion(model_file, tmp_path / "yolo.json", tmp_path / "cache").known) == ["a"]
