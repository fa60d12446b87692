import json
import shutil
import subprocess
import sys
import types
import zipfile
from concurrent import futures

import pytest
import typer
from typer.testing import CliRunner

from stokehold import cli, doctor
from stokehold.cli import build
from stokehold.workspace import Workspace
from stokehold.workspace.paths import RELATIVE
from stokehold.workspace.scaffold import COPIED, create
from stokehold_core import installation


def test_a_new_workspace_has_the_checkouts_files(shell, tmp_path, checkout):
    shell(tmp_path, "stokehold", "init", "my ship")
    for name in (*COPIED, "params.yaml", RELATIVE.decisions):
        assert (tmp_path / "my ship" / name).read_bytes() == (checkout / name).read_bytes()


@pytest.mark.parametrize("place", ["outside git", "in git", "ignored by git"])
def test_dvc_accepts_a_new_workspace(shell, tmp_path, place):
    if place != "outside git":
        shell(tmp_path, "git", "init")
        (tmp_path / ".gitignore").write_text("/ignored by git/\n")
    shell(tmp_path, "stokehold", "init", place, "--preset", "smoke")
    assert (tmp_path / place / ".dvc/config.local").exists() == (place != "in git")
    assert "WARNING" not in shell(tmp_path / place, "dvc", "repro", "backgrounds").stderr
    assert (tmp_path / place / ".stokehold/backgrounds.json").read_text() == "{}"


@pytest.mark.parametrize("name", ["params.yaml", "models", "data"])
def test_init_leaves_other_peoples_files_alone(shell, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert f"already holds {name}" in shell(tmp_path, "stokehold", "init", ".", ok=False).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_dvc_finds_the_pointers_that_git_keeps(shell, tmp_path):
    shell(tmp_path, "git", "init")
    create(tmp_path, "smoke")
    for name in ("data/sources/web/a.jpg", "data/scene/ship.glb"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(name)
    shell(tmp_path, "dvc", "add", "data/sources/web", "data/scene/ship.glb")
    shutil.rmtree(tmp_path / "data/sources/web")
    (tmp_path / "data/scene/ship.glb").unlink()
    shell(tmp_path, "dvc", "checkout", "--allow-missing")
    assert (tmp_path / "data/sources/web/a.jpg").exists() and (tmp_path / "data/scene/ship.glb").exists()
    kept = shell(tmp_path, "git", "ls-files", "--others", "--exclude-standard", "data").stdout.split()
    assert kept == ["data/scene/ship.glb.dvc", "data/sources/web.dvc", "data/splits.csv"]


def test_an_experiment_in_a_copy_gets_the_ship_or_is_refused(shell, tmp_path):
    create(tmp_path, "smoke")
    (tmp_path / ".dvc/config.local").unlink()
    for command in (
        "init",
        "config user.name Test",
        "config user.email test@example.org",
        "add .",
        "commit -m New",
    ):
        shell(tmp_path, "git", *command.split())
    (ship := tmp_path / "data/scene/ship.glb").parent.mkdir()
    ship.write_text("a ship")
    experiment = "dvc", "exp", "run", "--temp", "check"
    assert "cannot see data/scene/ship.glb" in shell(tmp_path, *experiment, ok=False).stderr
    shell(tmp_path, "dvc", "add", ship)
    shell(tmp_path, "git", "add", f"{ship}.dvc")
    shell(tmp_path, *experiment)


def test_init_adds_to_a_gitignore(tmp_path):
    (tmp_path / ".gitignore").write_text("secrets")
    create(tmp_path, "smoke")
    assert {"secrets", "/models/"} <= set((tmp_path / ".gitignore").read_text().splitlines())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["stage", "check"], "not in a workspace"),
        (["benchmark", "rendering"], "no benchmark named rendering; there are: "),
        (["benchmark", "--data", "nowhere"], "nowhere is not a folder"),
        (["init", "file/inside"], "Not a directory"),
    ],
)
def test_a_users_mistake_is_one_line(shell, tmp_path, arguments, cause):
    (tmp_path / "file").touch()
    done = shell(tmp_path, "stokehold", *arguments, ok=False)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert cause in done.stderr


def test_debug_shows_where_a_mistake_was_found(shell, tmp_path):
    shown = shell(tmp_path, "stokehold", "--debug", "inspect", "a.zip", ok=False).stderr
    assert "Traceback" in shown and shown.splitlines()[-1].startswith("error: ")


def test_the_help_has_every_command_under_a_job():
    commands = typer.main.get_command(cli.build()).commands
    assert sorted(" ".join(cli.JOBS.values()).split()) == sorted(commands)


def test_benchmark_json_is_alone_on_standard_output(monkeypatch, capfd):
    def run(data, small):
        subprocess.run(["echo", "a renderer's chatter"], check=True)
        return {"small": float(small)}

    monkeypatch.setitem(sys.modules, "stokehold.benchmarks.training", types.SimpleNamespace(run=run))
    monkeypatch.setattr(futures, "ProcessPoolExecutor", lambda count, _: futures.ThreadPoolExecutor(count))
    result = CliRunner().invoke(build(), ["benchmark", "training", "--small", "--json"])
    assert json.loads(result.stdout)["training"] == {"small": 1.0}
    assert capfd.readouterr() == ("", "a renderer's chatter\n")


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("import not_installed", "-m uv pip install --reinstall-package bpy bpy"),
        ("raise ImportError('libXi.so.6: cannot open shared object file')", "apt-get install libx11-6"),
    ],
)
def test_doctor_says_how_to_get_what_is_missing(code, remedy):
    finding = doctor.Probe("Blender", code, "bpy", "rendering").run()
    assert finding.state == "missing"
    assert remedy in finding.remedy


@pytest.mark.parametrize("family", ["app", "stages"])
def test_no_command_hides_another(family):
    names = [
        command.name or command.callback.__name__.replace("_", "-")
        for each in cli._families(family)
        for command in each.registered_commands
    ]
    assert len(set(names)) == len(names)


def test_doctor_and_run_name_the_same_libraries(checkout):
    assert f"({doctor.SYSTEM_LIBRARIES})" in (checkout / "run").read_text()


def test_doctor_repairs_a_link_to_a_deleted_environment(tmp_path):
    create(tmp_path, "smoke")
    link = tmp_path / RELATIVE.code_links / "training"
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "gone")
    findings = list(doctor.examine_workspace(Workspace(tmp_path)))
    assert [(each.state, each.subject) for each in findings] == [("note", "Code"), ("ok", "Workspace")]
    assert link.resolve() == installation.FOLDER / "training"


def test_the_wheel_holds_the_templates(shell, tmp_path, checkout):
    shell(checkout, sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for name, source in COPIED.items():
            assert wheel.read(f"stokehold/workspace/template/{source}") == (checkout / name).read_bytes()
        assert "stokehold/report/templates/index.html" in wheel.namelist()
        assert "stokehold/ready/model.safetensors" in wheel.namelist()
        assert {f"{package}/__init__.py" for package in installation.PACKAGES} <= set(wheel.namelist())
