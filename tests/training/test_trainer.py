from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from curation.media.images import read_image
from curation.settings import AugmentSettings
from stokehold_core.errors import UserError
from training import trainer
from training.assess import assess
from training.data.toy_images import toy_records
from training.evaluation.gradcam import grad_cam
from training.models.cnn_svm import svm
from training.models.trained import Model
from training.optimizers import Muon, rate_factor
from training.settings import CnnSvmSettings, EvaluateSettings, SsdSettings, YoloSettings
from training.trainer import train

TINY = YoloSettings(size=64, crop=1, batch=2, steps=6, ota=True, validations=2)
CLASSIFIER = CnnSvmSettings(size=64, batch=8, steps=30, validations=2)


def scores(model, records):
    return assess(model, records, EvaluateSettings(resamples=20))["toy"]["scores"]


def test_yolo_overfits_eight_images(overfitted_yolo, fires):
    assert scores(overfitted_yolo, fires)["ap50"] >= 95


@pytest.mark.parametrize(
    "switches", [{}, {"backbone": "vgg16", "fusion": False, "aam": False}], ids=["improved", "vgg"]
)
def test_ssd_overfits_eight_images(fires, switches):
    settings = SsdSettings(
        size=64,
        batch=8,
        steps=60,
        zoom=1,
        stretch=1,
        mosaic=0,
        colour=0,
        weights="random",
        learning_rate=3e-4,
        **switches,
    )
    assert scores(train(fires, fires, settings).model, fires)["ap50"] >= 95


def test_yolo_learns_fire_and_smoke(tmp_path):
    records = toy_records(tmp_path, 4, 96, seed=1, smoke=True)
    settings = YoloSettings(
        size=96,
        crop=1,
        batch=4,
        steps=120,
        mosaic=0,
        zoom=1,
        stretch=1,
        classes=("fire", "smoke"),
        optimizer="adamw",
    )
    result = scores(train(records, records, settings).model, records)
    assert min(result["ap50"], result["smoke_ap50"]) >= 90


def test_boxes_come_back_in_the_pixels_of_a_larger_image(overfitted_yolo, fires):
    large = read_image(fires[0].path).repeat(5, 0).repeat(5, 1)
    assert overfitted_yolo.runner(large).boxes[0] == pytest.approx(
        5 * np.array(fires[0].boxes[0].xyxy), abs=20
    )


def test_grad_cam_is_hotter_on_the_flame(overfitted_yolo, fires):
    on, everywhere = [], []
    for record in fires:
        heat = grad_cam(overfitted_yolo.runner, read_image(record.path))
        x1, y1, x2, y2 = record.boxes[0].xyxy
        on.append(heat[y1:y2, x1:x2].mean())
        everywhere.append(heat.mean())
    assert np.mean(on) > 1.5 * np.mean(everywhere)


@pytest.mark.parametrize("optimizer", ["sgd", "muon"])
def test_a_killed_run_resumes_to_the_very_same_weights(toys, tmp_path, monkeypatch, capsys, optimizer):
    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    settings = TINY.model_copy(update={"optimizer": optimizer})
    arguments, checkpoint = (toys[:4], toys[:2], settings, AugmentSettings()), tmp_path / "run.pt"

    def kill(row):
        if row["step"] == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(*arguments, checkpoint=checkpoint, report=kill)
    rows = []
    resumed, whole = train(*arguments, checkpoint=checkpoint, report=rows.append), train(*arguments)
    assert "Resuming from step 4 of 6" in capsys.readouterr().err
    assert rows == whole.summary["history"]
    torch.testing.assert_close(
        resumed.model.network.state_dict(), whole.model.network.state_dict(), rtol=0, atol=0
    )
    assert not checkpoint.exists()


def test_a_checkpoint_of_other_labels_is_not_resumed(toys, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    settings = CLASSIFIER.model_copy(update={"steps": 2, "svm": "none"})
    with pytest.raises(ZeroDivisionError):
        train(toys, toys, settings, checkpoint=tmp_path / "run.pt", report=lambda row: 1 / 0)
    assert (tmp_path / "run.pt").exists()
    train([replace(toys[0], boxes=()), *toys[1:]], toys, settings, checkpoint=tmp_path / "run.pt")
    assert "Resuming" not in capsys.readouterr().err


def test_a_backbone_whose_weights_cannot_be_had_learns_as_a_random_one(toys):
    asked, random = (
        train(toys, toys, TINY.model_copy(update={"backbone": "shufflenet", "weights": weights}))
        for weights in ("imagenet-if-available", "random")
    )
    torch.testing.assert_close(asked.model.network.state_dict(), random.model.network.state_dict())


def test_a_loss_that_turns_nan_stops_with_the_cause(toys):
    with pytest.raises(UserError, match=r"diverged.*Lower learning_rate"):
        train(toys, toys, TINY.model_copy(update={"learning_rate": 1e30}))


def test_a_split_without_usable_fire_stops_with_the_cause(toys, fires):
    no_fire = [record for record in toys if not record.boxes]
    unboxed = [replace(record, boxes=(), present=("fire",)) for record in fires]
    with pytest.raises(UserError, match="training split has no image with its fire boxed"):
        train(no_fire + unboxed, toys, TINY)
    with pytest.raises(UserError, match="validation split has no image with fire"):
        train(toys, no_fire, CLASSIFIER)
    with pytest.raises(UserError, match="training split has no image without fire"):
        train(unboxed, toys, CLASSIFIER)


def test_the_classifier_stops_when_its_validation_loss_rises(toys):
    opposite = [replace(record, boxes=(), present=() if record.boxes else ("fire",)) for record in toys]
    settings = CLASSIFIER.model_copy(update={"steps": 100, "validations": 20, "patience": 2, "svm": "none"})
    summary = train(toys, opposite, settings).summary
    assert summary["steps"] == summary["best_step"] + 10 < 100


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_svm_as_tensors_decides_as_scikit_learn_does(kernel):
    features = np.random.default_rng(0).normal(size=(90, 256)).astype(np.float32) / 16
    fire = features[:, :9].sum(1) > 0
    fitted = svm.search((features[:60], fire[:60]), (features[60:], fire[60:]), kernel)
    assert fitted.kernel == kernel
    decisions = svm.as_tensors(fitted)(torch.from_numpy(features)).numpy()
    assert decisions == pytest.approx(fitted.decision_function(features), abs=1e-3)


def test_a_saved_model_predicts_exactly_as_before(overfitted_yolo, toys, tmp_path):
    classifier = train(toys[:24], toys[24:32], CLASSIFIER.model_copy(update={"svm": "rbf"})).model
    assert scores(classifier, toys[32:])["accuracy"] == 100
    for model in (overfitted_yolo, classifier):
        model.save(tmp_path / "model.safetensors")
        loaded, image = Model.load(tmp_path / "model.safetensors"), read_image(toys[0].path)
        assert loaded.description == model.description
        assert loaded.runner(image).rows() == model.runner(image).rows()


def test_a_model_with_the_mobilenet_backbone_fits_in_12_mb(overfitted_yolo, tmp_path):

    Model(overfitted_yolo.description, YoloSettings(backbone="mobilenet").build()).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size <= 12e6


def test_other_files_are_refused_as_models(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "pickled.pt")
    save_file({"weight": torch.zeros(1)}, tmp_path / "foreign.safetensors")
    (tmp_path / "empty").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match=f"{path.name} is not a Stokehold model"):
            Model.load(path)


def test_muon_steps_as_pytorchs_does_on_a_matrix():
    torch.manual_seed(0)
    kernel, matrix = torch.zeros(24, 40, 1, 1, requires_grad=True), torch.zeros(24, 40, requires_grad=True)
    ours = Muon([kernel], torch.tensor(0.1), 0.2)
    theirs = torch.optim.Muon([matrix], 0.1, 0.2, Muon.MOMENTUM, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        matrix.grad = torch.randn(24, 40)
        kernel.grad = matrix.grad[..., None, None].clone()
        ours.step()
        theirs.step()
    assert (kernel[..., 0, 0] - matrix).norm() < 0.05 * matrix.norm()


def test_the_warm_up_shrinks_with_a_short_run():
    assert rate_factor(7, 100) > 0.98
    assert rate_factor(499, 100_000) == pytest.approx(0.5, abs=0.01)
    assert rate_factor(99_999, 100_000) == pytest.approx(0.01, abs=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("optimizer", ["sgd", "adamw", "muon"])
def test_replaying_a_recorded_step_learns_as_running_it_does(toys, monkeypatch, optimizer):
    settings = CLASSIFIER.model_copy(update={"optimizer": optimizer, "steps": 12, "svm": "none"})
    replayed = train(toys, toys, settings).summary["history"]
    monkeypatch.setattr(trainer, "GraphedStep", lambda step: step)
    plain = train(toys, toys, settings).summary["history"]
    assert [row["loss"] for row in replayed] == pytest.approx(
        [row["loss"] for row in plain], rel=0.1, abs=0.01
    )
