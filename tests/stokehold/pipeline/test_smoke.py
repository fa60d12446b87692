"""The `smoke` preset through real Blender and DVC, and which stages go stale after which change."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from curation import dataset
from curation.review import snapshots
from stokehold.workspace.paths import RELATIVE
from stokehold_core import installation

MODELS = ("yolo", "ssd", "cnn-svm")


def ran(done):
    return set(re.findall(r"Running stage '(.+?)'", done.stdout))


def each_model(*stages):
    return {f"{stage}@{model}" for stage in stages for model in MODELS}


def stale(root):
    with Repo(str(root)) as repo:
        return {name.rpartition(":")[2] for name in repo.status()}


def first_line(root):
    body = (root / "reports/index.html").read_text().partition("<body>")[2]
    return re.sub("<.*?>", "", body).strip().splitlines()[0]


@contextmanager
def edited(path, text):
    before = path.read_text()
    assert text != before
    path.write_text(text)
    try:
        yield
    finally:
        path.write_text(before)


def set_param(root, name, value):
    yaml = YAML()
    parent = document = yaml.load(root / "params.yaml")
    *sections, key = name.split(".")
    for section in sections:
        parent = parent[section]
    assert key in parent
    parent[key] = value
    yaml.dump(document, root / "params.yaml")


@pytest.fixture(scope="module")
def finished(shell, tmp_path_factory):
    root = tmp_path_factory.mktemp("smoke") / "my ship"
    shell(root.parent, "git", "init")
    shell(root.parent, "stokehold", "init", root, "--preset", "smoke")
    shell(root, "git", "add", "--all")
    shell(root, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "New")
    return root, shell(root, "dvc", "repro")


@pytest.fixture
def root(finished):
    """The finished workspace, with its settings put back afterwards."""
    params = finished[0] / "params.yaml"
    before = params.read_bytes()
    yield finished[0]
    params.write_bytes(before)


def test_one_command_reaches_the_report(finished):
    root, done = finished
    generation = {"check", "simulate", "render", "backgrounds", "compose", "film"}
    assert ran(done) == generation | {"curate", "augment", "report"} | each_model(
        "train", "predict", "export", "evaluate", "alarms"
    )
    assert "WARNING" not in done.stderr
    records = dataset.load(root / "data/curated")
    assert {record.split for record in records if record.shows("fire")} == {"train", "val", "test"}
    assert first_line(root).startswith("No real test data.")


def test_a_second_run_redoes_nothing(shell, root):
    done = shell(root, "dvc", "repro")
    assert not ran(done)
    assert "up to date" in done.stdout


def test_git_sees_only_the_lock(shell, root):
    assert shell(root, "git", "status", "--porcelain").stdout == '?? "my ship/dvc.lock"\n'


def test_dvc_reads_the_metrics_and_plots(root):
    with Repo(str(root)) as repo:
        metrics = repo.metrics.show()[""]["data"]
        plots = repo.plots.show()["workspace"]["sources"]["data"]
    scores = next(value["data"] for name, value in metrics.items() if name.endswith("scores/yolo.json"))
    assert 0 <= scores["synthetic"]["ap50"] <= 100
    video = next(value["data"] for name, value in metrics.items() if name.endswith("alarms/yolo.json"))
    assert video["synthetic"]["clips"] == 2 and video["synthetic"]["no_fire_minutes"] > 0
    assert any(name.endswith("training/yolo/plots/metrics/loss.tsv") for name in plots)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("models.yolo.learning_rate", 0.0123, {"train@yolo", "report"}),
        ("compose.camera.noise", 2.5, {"compose"}),
        ("compose.flame_size", [0.1, 0.2], {"compose"}),
        ("render.kinds", {"spray": 1}, {"render"}),
        ("render.samples", 7, {"render"}),
        ("simulate.particles", 1234, {"simulate"}),
        ("plan.seed", 99, {"simulate", "render", "compose", "film"}),
        ("curate.balance.fire_share", 0.5, {"curate"}),
        ("augment.noise", 0.9, {"augment"} | each_model("train")),
        ("evaluate.examples", 1, each_model("evaluate")),
        ("film.fps", 6, {"film"}),
        ("watch.hold_s", 3, each_model("alarms")),
    ],
)
def test_a_setting_makes_only_its_own_stages_stale(root, name, value, expected):
    set_param(root, name, value)
    assert stale(root) - {"check"} == expected


def test_a_wrong_setting_stops_the_run_before_any_work(shell, root):
    set_param(root, "plan.seed", 99)
    set_param(root, "evaluate.examples", -1)
    done = shell(root, "dvc", "repro", ok=False)
    assert ran(done) == {"check"}
    assert "evaluate.examples is -1; allowed: a whole number, 0 to" in done.stderr


def test_a_change_to_installed_code_makes_only_its_own_stages_stale(shell, root, tmp_path):
    for package in installation.PACKAGES:
        shutil.copytree(installation.FOLDER / package, tmp_path / package)
    installed = os.environ | {"PYTHONPATH": str(tmp_path)}
    shell(root, "stokehold", "stage", "check", env=installed)
    assert (root / RELATIVE.code_links / "training").resolve() == tmp_path / "training"
    for file, addition, expected in [
        ("blender_scenes/__init__.py", "# A comment.", set()),
        ("training/trainer.py", "print()", each_model("train")),
        ("stokehold/report/templates/style.css", "p {}", {"report"}),
    ]:
        with edited(tmp_path / file, f"{(tmp_path / file).read_text()}\n{addition}\n"):
            assert ran(shell(root, "dvc", "repro", "check", env=installed)) == {"check"}
            assert stale(root) == expected, file
    shell(root, "dvc", "repro", "check")
    assert not stale(root)


def test_real_sources_are_trained_and_scored_on_with_no_new_rendering(shell, finished, photographs, tmp_path):
    root = tmp_path / "copy"
    shutil.copytree(finished[0], root, symlinks=True)
    shell(root, "git", "init")  # and no commit, as many people start
    set_param(root, "models", {"yolo": YAML(typ="safe").load(root / "params.yaml")["models"]["yolo"]})
    credit = "<script>alert(1)</script> ${x}"
    shell(
        root, "stokehold", "add", photographs(tmp_path / "web", 1, True), "--classes=fire", "--credit", credit
    )
    shell(root, "stokehold", "add", photographs(tmp_path / "cctv", 2, True), "--classes=fire", "--role=test")
    assert ran(shell(root, "dvc", "repro")) == {
        *("check", "ingest@web", "ingest@cctv", "backgrounds", "curate", "augment"),
        *("train@yolo", "predict@yolo", "export@yolo", "evaluate@yolo", "alarms@yolo", "report"),
    }
    assert set(json.loads((root / "reports/scores/yolo.json").read_text())) == {"synthetic", "web", "cctv"}
    assert first_line(root).startswith("Scored on 12 real test images from cctv, web.")
    page = (root / "reports/index.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))

    doomed = next(each for each in dataset.load(root / "data/curated") if each.split == "train")
    snapshot = snapshots.take_snapshot(doomed, {})
    snapshots.save_edits(
        root / RELATIVE.decisions, [snapshots.Edit("test:1", snapshot, snapshot.state("rejected", []))]
    )
    assert stale(root) == {"curate"}
    shell(root, "dvc", "repro", "curate")
    assert doomed.id not in {record.id for record in dataset.load(root / "data/curated")}

    shell(
        root, "stokehold", "add", photographs(tmp_path / "rooms", 3, False), "--role=background", "--no-fire"
    )
    assert ran(shell(root, "dvc", "repro", "compose")) == {"check", "ingest@rooms", "backgrounds", "compose"}
    assert any(
        record.attributes["background"] == "photograph" for record in dataset.load(root / "data/synthetic")
    )


def test_a_fresh_clone_pulls_the_same_data_and_models(shell, finished, photographs, tree, tmp_path):
    root, clone = shutil.copytree(finished[0], tmp_path / "ours", symlinks=True), tmp_path / "their clone"
    shell(root, "git", "init")
    shell(root, "stokehold", "add", photographs(tmp_path / "web", 1, True), "--classes=fire")
    shell(root, "dvc", "repro", "ingest")
    shell(root, "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    shell(root, "dvc", "push")
    shell(root, "git", "add", "--all")
    shell(root, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "Run")
    shell(tmp_path, "git", "clone", root, clone)
    shell(clone, "dvc", "pull")
    for local in ("check", "backgrounds"):  # their outputs are not shared, and take a moment to make
        shell(clone, "stokehold", "stage", local)
    assert (clone / "models/yolo.safetensors").is_file()
    for folder in ("data", "models", "predictions"):
        ours, theirs = ({item for item in tree(each / folder).items() if item[1]} for each in (root, clone))
        assert ours == theirs, folder  # DVC keeps no empty folder
    assert stale(clone) == stale(root)
