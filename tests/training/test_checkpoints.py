"""Nothing that was kept from other code, other data or a damaged file is ever carried on with."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from curation import dataset
from stokehold_core import installation
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import Code
from training import stages, trainer
from training.experiments.runs import Setup
from training.models.cnn_svm import network as cnn
from training.settings import CnnSvmSettings, EvaluateSettings
from training.trainer import train

SETTINGS = CnnSvmSettings(size=64, batch=2, steps=2, validations=1, svm="none")
KILLED = """
import sys, training.trainer, training.checkpoints
from stokehold.cli import main
training.trainer.CHECKPOINT_EVERY_S = 0
training.trainer.save_checkpoint = lambda *given: (training.checkpoints.save_checkpoint(*given), sys.exit())
main()
"""


@pytest.fixture
def checkpoint(toys, tmp_path, monkeypatch):
    """That of a run killed after its first step."""
    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(ZeroDivisionError):
        train(toys[:4], toys[:4], SETTINGS, checkpoint=tmp_path / "run.pt", report=lambda row: 1 / 0)
    return tmp_path / "run.pt"


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x40
    path.write_bytes(content)


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:100_000]),
    "one bit": flip_a_weight,
    "another program's": lambda path: torch.save([1], path),
    "code in it": lambda path: torch.save(print, path),
}


@pytest.mark.parametrize("change", [*DAMAGE, "code", "a library's layer"])
def test_training_starts_again(toys, checkpoint, monkeypatch, capsys, change):
    DAMAGE.get(change, str)(checkpoint)
    if change == "a library's layer":
        monkeypatch.setattr(cnn, "WIDTHS", (3, 8, 16))
    arguments = toys[:4], toys[:4], SETTINGS
    if change == "code":
        monkeypatch.setattr("training.trainer.fingerprint", lambda name: "edited")
    again = train(*arguments, checkpoint=checkpoint)
    said = capsys.readouterr().err
    assert "Starting again" in said and "Resuming" not in said
    torch.testing.assert_close(
        again.model.network.state_dict(), train(*arguments).model.network.state_dict(), rtol=0, atol=0
    )


@pytest.mark.slow
def test_the_train_stage_resumes_after_a_new_comment_but_not_after_a_new_loss(toys, tmp_path):
    for package in installation.PACKAGES:
        shutil.copytree(installation.FOLDER / package, tmp_path / package)
    dataset.save(toys[0].path.parents[1], toys)
    shutil.copytree(toys[0].path.parents[1], tmp_path / "data/curated")
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").write_text("models: {a: {kind: cnn-svm, size: 64, steps: 9, batch: 2}}")
    source = tmp_path / cnn.__file__.removeprefix(f"{installation.FOLDER}/")

    def after(old, new):
        source.write_text(source.read_text().replace(old, new))
        command = [sys.executable, "-c", KILLED, "stage", "train", "a"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr

    after("", "")
    assert "Resuming from step 1" in after("# A small flame", "# A tiny flame")
    assert "Starting again" in after('{"class": ', '{"class": 2 * ')


@pytest.mark.parametrize("file", ["models/yolo/network.py", "models/yolo/settings.py", "device.py"])
def test_an_edit_to_anything_that_shapes_a_graph_changes_the_compile_caches_digest(tmp_path, file):
    copy = shutil.copytree(installation.FOLDER / "training", tmp_path / "training")

    def digest():
        return Code(tmp_path, ["training"]).fingerprint("training.inference.detector")

    before = digest()
    (copy / file).write_text((copy / file).read_text().replace("return ", "return 2 * "))
    assert digest() != before


def test_an_experiments_result_is_kept_only_while_it_holds(toys, tmp_path):
    runs = []

    def sources(test, code="first"):
        setup = Setup(toys, SETTINGS, None, EvaluateSettings(resamples=20), tmp_path, code)
        splits = toys[:4], toys[:4], test
        rows = setup.run("a", {}, splits, lambda model: runs.append(code) or setup.scores(model, test))
        return [row["source"] for row in rows]

    assert sources(toys[:4]) == sources(toys[:4]) == ["toy"] and len(runs) == 1
    next(tmp_path.glob("*.json")).write_text("[{")
    assert sources(toys[:4]) == ["toy"] and len(runs) == 2
    assert sources(toys[:4], "edited") and len(runs) == 3
    assert sources([replace(record, source="renamed") for record in toys[:4]]) == ["renamed"]


def test_predictions_of_an_earlier_model_on_the_same_data_are_refused(toys, tmp_path):
    curated, model, found = toys[0].path.parents[1], tmp_path / "model", tmp_path / "found.json"
    dataset.save(curated, toys)
    train(toys[:4], toys[:4], SETTINGS).model.save(model)
    stages.predict_stage(curated, model, found)
    train(toys[:4], toys[:4], SETTINGS.model_copy(update={"seed": 1})).model.save(model)
    with pytest.raises(UserError, match="run the predict stage again"):
        stages.evaluate_stage(curated, model, found, EvaluateSettings(), tmp_path / "scores.json", tmp_path)
