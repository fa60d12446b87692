"""`add` with real DVC: nothing of the user's goes, and no setting changes, unless they asked."""

import os
import shutil

import pytest
from dvc.repo import Repo
from typer.testing import CliRunner

from curation.settings import SourceSettings
from stokehold.cli import build
from stokehold.workspace import Workspace
from stokehold.workspace.scaffold import create
from stokehold_core.errors import UserError


@pytest.fixture
def root(tmp_path, monkeypatch):
    create(tmp_path / "ship", "smoke")
    monkeypatch.chdir(tmp_path / "ship")
    return tmp_path / "ship"


@pytest.fixture
def cams(photographs, tmp_path):
    return photographs(tmp_path / "cams", 1, False, count=2)


def add(*arguments):
    return CliRunner().invoke(build(), ["add", *map(str, arguments)], catch_exceptions=False).stdout


def sources(root):
    return Workspace(root).settings.sources


def test_replacing_changes_only_the_settings_that_are_given(root, cams, tree):
    add(cams, "--role=test", "--no-fire", "--licence=L", "--rename=a=fire", "--frames-per-second=3")
    before = sources(root)["cams"]
    (cams / "0.jpg").unlink()
    assert "as a test source" in add(cams, "--replace")
    assert sources(root)["cams"] == before and tree(root / "data/sources/cams") == tree(cams)
    add(cams, "--replace", "--role=train", "--maybe-fire", "--rename=b=smoke")
    assert sources(root)["cams"] == SourceSettings(
        licence="L", rename={"a": "fire", "b": "smoke"}, frames_per_second=3
    )


def test_a_replacement_that_dvc_refuses_changes_nothing(root, cams, tree):
    add(cams, "--role=test", "--no-fire")
    before = tree(root / "data"), (root / "params.yaml").read_text()
    (cams / "0.jpg").unlink()
    with Repo(str(root)) as repo, repo.lock, pytest.raises(UserError, match="dvc add failed"):
        add(cams, "--replace", "--role=train")
    assert (tree(root / "data"), (root / "params.yaml").read_text()) == before


def test_a_removed_source_is_added_again_and_edits_to_it_are_kept(root, cams, tree):
    without = (root / "params.yaml").read_text()
    add(cams)
    (root / "params.yaml").write_text(without)
    (root / "data/sources/cams/0.txt").write_text("my labels")
    assert "data/set-aside/cams-1" in add(cams)
    assert (root / "data/set-aside/cams-1/0.txt").read_text() == "my labels"
    assert "cams" in sources(root) and tree(root / "data/sources/cams") == tree(cams)


def test_a_killed_add_is_simply_run_again(root, cams, start, until, tree):
    killed = start("stokehold", "add", cams)
    until(lambda: (root / "data/sources/cams").exists() and killed.children())
    killed.kill()
    killed.wait()
    add(cams)
    assert "cams" in sources(root) and tree(root / "data/sources/cams") == tree(cams)
    assert sorted(path.name for path in root.glob("data/s[eo]*/*")) == ["cams", "cams.dvc"]


def test_a_folder_that_the_user_put_there_is_never_deleted(root, cams, photographs, tree):
    (root / "data/sources").mkdir()
    mine = photographs(root / "data/sources/cams", 2, False, count=2)
    (mine / ".notes").write_text("mine")
    before = tree(mine)
    with pytest.raises(UserError, match="holds other files"):
        add(cams)
    assert tree(mine) == before and not sources(root)
    add(cams, "--replace")
    assert tree(root / "data/set-aside/cams-1") == before


def test_a_source_that_is_already_in_place_stays_whole(root, cams, tree):
    mine = shutil.copytree(cams, root / "data/sources/cams/inner").parent
    (mine / ".notes").write_text("mine")
    before = tree(mine)
    add(mine)
    with pytest.raises(UserError, match="lies inside"):
        add(mine / "inner", "--name=cams", "--replace")
    assert "cams" in sources(root) and tree(mine) == before


def test_a_name_that_is_not_utf8_is_refused_by_name(root, cams):
    (cams / "0.jpg").rename(cams / os.fsdecode(b"caf\xe9.jpg"))
    with pytest.raises(UserError, match=r"caf\\xe9\.jpg is not UTF-8"):
        add(cams)
    assert not sources(root) and not list(root.glob("data/sources/*"))


def test_adds_at_once_all_count_whatever_their_credits(root, cams, start):
    credits = {"a": "Ann\u2028Bo", "b": "Ann\x85Bo\x7f"}
    runs = [start("stokehold", "add", cams, "--name", name, "--credit", credits[name]) for name in credits]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert {name: source.credit for name, source in sources(root).items()} == credits
    with Repo(str(root)) as repo:
        assert {"ingest@a", "ingest@b"} <= {stage.addressing for stage in repo.index.stages}
