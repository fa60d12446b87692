"""The data commands, in a real workspace, and Kaggle's own client against a stand-in for its server."""

import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from curation import dataset
from curation.sources import intake
from stokehold.cli import main
from stokehold.workspace import Workspace
from stokehold_core.errors import UserError

YOLO = {"images/a.jpg": 1, "labels/a.txt": "1 .5 .5 .2 .2", "images/b.jpg": 2, "labels/b.txt": ""}


@pytest.fixture
def stokehold(monkeypatch, capsys):
    def run(*arguments):
        """The command's standard output; its error, if it fails."""
        monkeypatch.setattr(sys, "argv", ["stokehold", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr().out
        return stopped.value.code or printed

    return run


@pytest.fixture
def workspace(stokehold, tmp_path, monkeypatch):
    stokehold("init", tmp_path / "workspace", "--preset", "smoke")
    monkeypatch.chdir(tmp_path / "workspace")
    return tmp_path / "workspace"


def test_inspect_reports_unknown_classes_and_still_succeeds(stokehold, folder):
    report = json.loads(stokehold("inspect", folder.write(YOLO), "--json"))
    assert (report["format"], report["images"], report["boxes"]) == ("yolo", 2, {"fire": 0, "smoke": 0})
    assert [(problem["file"], problem["line"]) for problem in report["problems"]] == [("labels/a.txt", 1)]
    report = json.loads(stokehold("inspect", folder.root, "--classes", "Smoke, Fire", "--json"))
    assert (report["boxes"], report["problems"]) == ({"fire": 1, "smoke": 0}, [])


def test_a_refused_source_gets_one_line_and_leaves_no_trace(stokehold, workspace, folder, tmp_path):
    before = (workspace / "params.yaml").read_text()
    (tmp_path / "empty").mkdir()
    for arguments, cause in [
        ([tmp_path / "missing"], "does not exist"),
        ([tmp_path / "empty"], "no images"),
        ([folder.write(YOLO) / "images/a.jpg"], "not a folder"),
        ([folder.root], "--classes"),
        ([folder.root, "--classes", "cat,dog"], "--rename"),
        ([folder.root / "images", "--role", "test"], "--no-fire"),
        ([folder.root, "--name", "../out"], "--name"),
        ([folder.root, "--name", "synthetic"], "--name"),
        ([folder.root, "--rename", "a=b"], "--rename"),
        (["kaggle:name"], "OWNER/NAME"),
    ]:
        error = stokehold("add", *arguments)
        assert error.startswith("error: ") and cause in error and "\n" not in error
    assert (workspace / "params.yaml").read_text() == before
    assert not list(workspace.glob("data/sources/[!.]*"))


def test_from_a_zip_to_an_export(stokehold, workspace, folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "D Fire.v2", "zip", folder.write(YOLO))
    assert "Added d-fire-v2" in stokehold("add", archive, "--classes", "smoke,fire", "--licence", "CC0")
    assert "already a source" in stokehold("add", archive, "--classes", "smoke,fire")
    assert (workspace / "data/sources/d-fire-v2.dvc").exists()
    assert str(tmp_path) not in (workspace / "params.yaml").read_text()
    (workspace / "data/synthetic").mkdir()
    dataset.save(workspace / "data/synthetic", [])
    for stage in (["ingest", "d-fire-v2"], ["curate"], ["augment"]):
        assert not stokehold("stage", *stage).startswith("error")
    assert "| d-fire-v2 | train | yolo | CC0 |" in (workspace / "reports/dataset-card.md").read_text()
    assert "Wrote 2 images" in stokehold("export", tmp_path / "out", "--to", "voc")
    assert json.loads(stokehold("inspect", tmp_path / "out", "--json"))["boxes"] == {"fire": 1, "smoke": 0}


@pytest.fixture
def kaggle_stand_in(folder, tmp_path, monkeypatch):
    """Serves owner/fires on loopback, to a client with made-up credentials and none of the user's."""
    files = folder.write({"fire_dataset/fire_images/a.png": 1, "fire_dataset/non_fire_images/b.png": 2})
    archive = Path(shutil.make_archive(tmp_path / "fires", "zip", files)).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (asked["ownerSlug"], asked["datasetSlug"]) != ("owner", "fires"):
                self.answer(403, "text/plain", b"")
            elif self.path.endswith("/GetDatasetMetadata"):
                self.answer(200, "application/json", b'{"info": {"licenses": [{"name": "CC0-1.0"}]}}')
            else:
                self.answer(200, "application/zip", archive)

        def answer(self, status, kind, body):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    for key in [key for key in os.environ if key.startswith("KAGGLE")]:
        monkeypatch.delenv(key)
    made_up = {"HOME": tmp_path, "KAGGLE_CONFIG_DIR": tmp_path, "KAGGLE_USERNAME": "u", "KAGGLE_KEY": "k"}
    for key, value in (made_up | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(key, str(value))
    from kagglesdk import kaggle_env

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(kaggle_env._env_to_endpoint, kaggle_env.KaggleEnv.PROD, address)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


def test_a_kaggle_dataset_comes_with_its_licence(stokehold, workspace, kaggle_stand_in):
    assert "1 with fire, 1 without" in stokehold("add", "kaggle:owner/fires")
    source = Workspace(workspace).settings.sources["fires"]
    assert (source.licence, source.credit) == ("CC0-1.0", "https://www.kaggle.com/datasets/owner/fires")
    with pytest.raises(UserError, match="403"), intake.fetch("kaggle:owner/private"):
        pass
