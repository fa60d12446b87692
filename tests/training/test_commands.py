import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

from curation import dataset
from stokehold import cli
from training.experiments.papers import experiments
from training.experiments.variants import VARIANTS
from training.inference.onnx_model import open_model
from training.models.trained import Model


def stokehold(*arguments):
    return CliRunner().invoke(cli.build(), [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def workspace(tmp_path, toys, monkeypatch):
    """The smoke preset, with toys as its curated dataset."""
    folder = toys[0].path.parents[1]
    dataset.save(folder, toys)
    shutil.copytree(folder, tmp_path / "data/curated")
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").write_text(stokehold("params", "--preset", "smoke").stdout)
    (tmp_path / "no-weights").mkdir()
    monkeypatch.setenv("STOKEHOLD_WEIGHTS", str(tmp_path / "no-weights"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_models_prints_only_json():
    counted = json.loads(stokehold("models", "--json").stdout)
    assert list(counted) == ["yolov7-tiny", "yolov7-tiny-improved", "ssd", "ssd-improved", "cnn-svm"]
    assert counted["yolov7-tiny"] == {"parameters": 6_007_596, "gflops": 13.02}


@pytest.mark.parametrize("name", ["yolo", "ssd", "cnn-svm"])
def test_the_stages_write_curves_graphs_scores_and_pictures(workspace, name):
    for stage in ("train", "predict", "export", "evaluate"):
        stokehold("stage", stage, name)
    assert open_model(workspace / f"models/{name}.onnx").description.settings.kind == name
    assert "not used" in json.loads((workspace / f"models/{name}.int8.json").read_text())["verdict"]
    summary = json.loads((workspace / f"reports/training/{name}/summary.json").read_text())
    curve = (workspace / f"reports/training/{name}/plots/metrics/loss.tsv").read_text().split()
    assert [float(value) for value in curve[3::2]] == [row["loss"] for row in summary["history"]]
    details = json.loads((workspace / f"reports/evaluation/{name}/details.json").read_text())
    source = details["sources"]["toy"]
    assert (source["fire_images"], source["no_fire_images"]) == (6, 2)
    assert json.loads((workspace / f"reports/scores/{name}.json").read_text()) == {"toy": source["scores"]}
    assert Image.open(workspace / f"reports/evaluation/{name}" / source["heatmaps"][0]["picture"]).size == (
        96,
        72,
    )


def test_two_processes_train_one_model_under_torchrun(workspace):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run(
        [sys.executable, *launch, "-m", "stokehold", "stage", "train", "yolo"], check=True, timeout=300
    )
    summary = json.loads((workspace / "reports/training/yolo/summary.json").read_text())
    assert (summary["processes"], summary["steps"]) == (2, 10)
    assert Model.load(workspace / "models/yolo.safetensors").description.settings.kind == "yolo"


@pytest.mark.parametrize("name", experiments(1))
def test_every_experiment_runs_and_is_not_run_twice(workspace, name):
    first = stokehold("experiment", name, "--steps", 1, "--others-per-fire", 1)
    rows = json.loads((workspace / f"reports/experiments/{name}.json").read_text())["rows"]
    expected = {
        "ssd-kfold": [*(f"fold {number}" for number in range(1, 6)), "mean"],
        "cnn-svm-shuffles": ["CNN", "CNN + linear SVM", "CNN + RBF SVM"] * 6,
    }.get(name) or [variant for variant, _, _ in VARIANTS[name]]
    assert [row["variant"] for row in rows] == expected
    assert all(0 <= row["accuracy" if name.startswith("cnn") else "ap50"] <= 100 for row in rows)
    if name == "yolo-activation":
        again = stokehold("experiment", name, "--steps", 1)
        assert again.stdout == first.stdout
        assert "Training" in first.stderr and "Training" not in again.stderr


def test_five_folds_test_each_group_once_and_never_train_on_it(toys):
    from dataclasses import replace

    from training.experiments.papers import fifths

    records = [replace(record, group=str(number // 2)) for number, record in enumerate(toys)]
    tested = []
    for splits in fifths(records, 0):
        groups = [{record.group for record in split} for split in splits]
        assert sum(map(len, groups)) == len(set.union(*groups)) == 20
        tested += [record.id for record in splits[2]]
    assert sorted(tested) == sorted(record.id for record in records)


def test_the_benchmark_times_both_loops():
    from stokehold.benchmarks.training import run

    result = run(None, small=True)
    assert result["speedup"] == pytest.approx(result["images_per_s"] / result["plain_images_per_s"], rel=0.05)
