import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from curation import dataset
from training.data.toy_images import toy_records
from training.experiments import study_report
from training.experiments.study import ARMS, FEW, training_set


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    curated = root / "data/curated"

    def toys(count, seed, **fields):
        return [replace(record, **fields) for record in toy_records(curated, count, 64, seed)]

    records = [
        *toys(200, 0, split="train"),
        *toys(8, 1, split="val"),
        *toys(8, 2, split="test", role="test", source="held-out"),
        *toys(300, 3, split="train", view="v", attributes={"background": "room"}),
        *toys(8, 4, split="test", view="w", source="synthetic", attributes={"background": "room"}),
    ]
    dataset.save(curated, records)
    (root / "dvc.yaml").touch()
    (root / "params.yaml").write_text("models: {tiny: {kind: yolo, size: 64, batch: 4, optimizer: adamw}}")
    return root


def test_arms_differ_only_in_their_fire_images(workspace):
    records = dataset.load(workspace / "data/curated")
    sets = {name: training_set(records, arm, seed=0) for name, arm in ARMS.items()}
    assert sets.pop("photographs") == []
    real_fires = {}
    for name, chosen in sets.items():
        no_fire = [record.id for record in chosen if not record.synthetic and not record.shows("fire")]
        real_fires[name] = {record.id for record in chosen if not record.synthetic and record.shows("fire")}
        assert {record.split for record in chosen} == {"train"}
        assert len(set(no_fire)) == 50
        assert len(no_fire) / len(chosen) == pytest.approx(0.15, abs=0.01)
        assert any(record.synthetic for record in chosen) == (name not in ("real", "few"))
    assert len(real_fires["real"]) == 150 and real_fires["both"] == real_fires["real"]
    assert len(real_fires["few"]) == FEW and real_fires["few-synthetic"] == real_fires["few"]
    assert not real_fires["synthetic"]


def test_the_table_worked_out_on_paper():
    scores = {"real": (20, 22), "both": (30, 34)}
    rows = [{"source": "s", "arm": arm, "ap50": value} for arm, values in scores.items() for value in values]
    # Two seeds 4 apart have a standard error of 2, and Student's t for one degree of freedom is 12.706.
    assert "| Real and synthetic | 32.0 ± 25.4 | +11.0 |" in study_report.table(rows, 0.01)


def test_the_study_scores_real_sources_only_and_resumes(workspace):
    def study(*options):
        command = [sys.executable, "-m", "stokehold", "study", "--model", "tiny", "--steps", "2", *options]
        return subprocess.run(command, cwd=workspace, capture_output=True, text=True, check=True)

    study("--seeds", "1", "--arms", "real,both")
    again = study("--seeds", "2", "--arms", "Real, both,photographs")
    rows = json.loads((workspace / "reports/study.json").read_bytes())["rows"]
    assert Counter((row["source"], row["arm"]) for row in rows) == {
        ("held-out", "real"): 2,
        ("held-out", "both"): 2,
    }
    assert "seed 1" in again.stderr and "seed 0" not in again.stderr
    assert "Left out, as the training split lacks their images: photographs" in again.stderr
    assert (workspace / "reports/study.png").stat().st_size > 5000
