"""A workspace of the first release opens whole, and one command brings its dvc.yaml up to date."""

import io
import json
import os
import subprocess
import tarfile

import pytest
import yaml

from curation import dataset
from stokehold.workspace import upgrade
from stokehold.workspace.paths import RELATIVE
from stokehold.workspace.scaffold import TEMPLATE

RELEASE = "b3a7c7c"
FIRST = (TEMPLATE / "first-pipeline.yaml").read_text()
LATEST = (TEMPLATE / "pipeline.yaml").read_text()
MODELS = ("yolo", "ssd", "cnn-svm")

DECIDE = """
from pathlib import Path
from curation import dataset
from curation.review import tickets

first, second, third = (tickets.issue(each, {}) for each in dataset.load(Path("data/ingested/web"))[:3])
moved = tickets.Mark("fire", (0.25, 0.25, 0.5, 0.5), "source")
states = first.state("rejected", []), second.state("accepted", [moved]), third.state("accepted", [], ["fire"])
edits = [tickets.Edit("test", ticket, state) for ticket, state in zip((first, second, third), states)]
tickets.bring_back(Path("review/decisions.jsonl"), edits)
"""


@pytest.fixture(scope="module")
def released(checkout, shell, tmp_path_factory):
    """Runs a command with the code of the first release."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=checkout, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    code = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(code, filter="data")
    assert (code / "dvc.yaml").read_text() == FIRST
    return lambda folder, *command: shell(folder, *command, env=os.environ | {"PYTHONPATH": str(code)})


def real_images(root):
    return {
        each.id: (each.source, each.role, each.split, each.boxes, each.labelled, each.attributes)
        for each in dataset.load(root / "data/curated")
        if not each.synthetic
    }


def test_a_workspace_of_the_first_release_opens_whole(released, shell, photographs, tmp_path):
    root = tmp_path / "ship"
    released(tmp_path, "stokehold", "init", root, "--preset", "smoke")
    assert not (root / RELATIVE.pipeline_base).exists()
    released(root, "stokehold", "add", photographs(tmp_path / "web", 1, True), "--classes", "fire")
    cctv = photographs(tmp_path / "cctv", 2, False, 3)
    released(root, "stokehold", "add", cctv, "--role", "test", "--no-fire", "--licence", "CC0")
    released(root, "dvc", "repro", "ingest@web")
    released(root, "python", "-c", DECIDE)
    released(root, "dvc", "stage", "add", "--name", "mine", "--deps", "data/curated", "echo mine")
    released(root, "dvc", "repro", "train")
    detect = ("stokehold", "detect", cctv / "0.jpg", "--threshold=0", "--precision=float32", "--json=-")
    found = released(root, *detect, "--model=yolo").stdout
    images = real_images(root)
    kept = [
        "params.yaml",
        "data/splits.csv",
        "review/decisions.jsonl",
        *(f"models/{x}.safetensors" for x in MODELS),
    ]
    stored = [(root / name).read_bytes() for name in kept]
    assert len(images) == 12 and sum("review" in each[-1] for each in images.values()) == 2

    assert "Updated" in shell(root, "stokehold", "upgrade").stdout
    pipeline = yaml.safe_load((root / "dvc.yaml").read_text())
    assert pipeline["stages"].pop("mine")["cmd"] == "echo mine"
    assert unordered(pipeline) == unordered(yaml.safe_load(LATEST))
    for name in MODELS:
        shell(root, "stokehold", "stage", "predict", name)
    [before], [after] = json.loads(found), json.loads(shell(root, *detect, "--model=yolo").stdout)
    assert after["detections"][0]["box"] == pytest.approx(before["detections"][0]["box"], abs=0.5)
    shell(root, "dvc", "repro", "curate")
    assert real_images(root) == images
    assert [(root / name).read_bytes() for name in kept] == stored


def unordered(node):
    if isinstance(node, dict):
        return {key: unordered(value) for key, value in node.items()}
    return sorted(node, key=str) if isinstance(node, list) else node


def test_an_untouched_pipeline_becomes_the_latest(tmp_path):
    (tmp_path / ".dvc").mkdir()
    (tmp_path / "dvc.yaml").write_text(FIRST)
    assert upgrade.upgrade(tmp_path).conflicts == []
    assert (tmp_path / "dvc.yaml").read_text() == LATEST
    assert not upgrade.upgrade(tmp_path).changed


def test_the_users_changes_stay_and_those_in_the_way_are_named(tmp_path):
    """From a made-up earlier version, whose `report` had another command, input and output."""
    base = LATEST.replace("stage report", "stage page").replace("      - reports/alarms\n", "      - old\n")
    base = base.replace("desc: One page that opens offline.", "desc: A page.")
    theirs = base.replace("stokehold stage page", "nice stokehold stage page  # gently")
    theirs = theirs.replace("      - old\n", "      - old\n      - logo.png\n")
    (tmp_path / ".dvc").mkdir()
    (tmp_path / RELATIVE.pipeline_base).write_text(base)
    (tmp_path / "dvc.yaml").write_text(theirs)
    assert upgrade.upgrade(tmp_path).conflicts == [
        "stages.report.cmd: this version has stokehold stage report"
    ]
    text = (tmp_path / "dvc.yaml").read_text()
    expected = yaml.safe_load(LATEST)
    expected["stages"]["report"]["cmd"] = "nice stokehold stage page"
    expected["stages"]["report"]["deps"].append("logo.png")
    assert unordered(yaml.safe_load(text)) == unordered(expected)
    assert "# gently" in text and text.startswith(LATEST.splitlines()[0])
