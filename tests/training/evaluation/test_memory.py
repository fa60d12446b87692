"""Scoring takes memory by what it keeps, whatever the number of detections or the size of an image."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from curation import dataset
from curation.dataset import Box, Record
from curation.media import large_images
from curation.media.images import read_image
from stokehold_core.errors import UserError
from training.evaluation.scores import score
from training.inference.detections import Detections, load_predictions, save_predictions
from training.settings import EvaluateSettings

STAGES = """
import sys
from pathlib import Path
from stokehold.report.thumbnails import thumbnail
from training import settings, stages
root, model = map(Path, sys.argv[1:])
stages.predict_stage(root, model, root / "found.json")
stages.evaluate_stage(root, model, root / "found.json", settings.EvaluateSettings(), root / "s.json", root)
thumbnail(next(root.glob("images/*")))
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


def test_a_hundred_confident_detections_an_image_take_under_30_kb():
    random, count = np.random.default_rng(0), 500
    flame = (Box("fire", (10, 10, 60, 60)),)
    records = [Record(str(n), Path(), 99, 99, "a", str(n), flame * (n % 2), ("fire",)) for n in range(count)]
    corners = random.uniform(0, 20, (count, 100, 4)) + np.array([0, 0, 50, 50])
    found = {
        record.id: Detections(boxes, np.sort(random.uniform(0.5, 1, 100))[::-1], np.zeros(100, int))
        for record, boxes in zip(records, corners, strict=True)
    }
    tracemalloc.start()
    source = score(records, found, {"fire": 0.5}, True, EvaluateSettings())["a"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (source["scores"]["recall"], source["scores"]["precision"]) == (100, 0.5)
    assert peak < count * 30_000


def test_predictions_are_saved_and_loaded_in_little_more_than_their_own_room(tmp_path):
    rows = np.random.default_rng(0).random((100, 5))
    one, path = Detections(rows[:, :4], rows[:, 4], np.zeros(100, int)), tmp_path / "found.json"
    found = dict.fromkeys(map(str, range(200)), one) | {'"none"': one.where(one.scores > 1)}
    save_predictions(path, {}, {})
    assert load_predictions(path) == ({}, {})
    tracemalloc.start()
    save_predictions(path, found, {"thresholds": {"fire": 0.25}})
    loaded, model = load_predictions(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 10_000 and model == {"thresholds": {"fire": 0.25}}
    assert {key: each.rows() for key, each in loaded.items()} == {
        key: each.rows() for key, each in found.items()
    }
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(UserError, match="Cannot read the predictions"):
        load_predictions(path)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_boxes_of_an_image_that_is_read_shrunk_are_in_its_own_pixels(
    overfitted_yolo, fires, tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr(large_images, "MAX_PIXELS", 200**2)
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.fromarray(read_image(fires[0].path)).resize((960, 720)).rotate(90, expand=True)
    sideways.save(path := tmp_path / f"large{suffix}", exif=exif)
    height, width, _ = large_images.read_bounded(path).shape
    assert 200**2 / 4 < width * height <= 200**2 and width / height == pytest.approx(4 / 3)
    (found,) = overfitted_yolo.runner.predict([replace(fires[0], path=path, width=960, height=720)]).values()
    assert found.boxes[0] == pytest.approx(10 * np.array(fires[0].boxes[0].xyxy), abs=40)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "mode"), [(".jpg", "RGB"), (".png", "RGB"), (".png", "RGBA"), (".png", "I;16")]
)
def test_images_of_100_megapixels_are_scored_in_under_2_gb(yolo_file, tmp_path, suffix, mode):
    (tmp_path / "images").mkdir()
    Image.new(mode, (10_000, 10_000)).save(path := tmp_path / f"images/huge{suffix}")
    flame = (Box("fire", (10, 10, 900, 900)),)
    huge = Record("0", path, 10_000, 10_000, "a", "a", flame, ("fire",), split="test")
    dataset.save(tmp_path, [huge, replace(huge, id="1")])
    command = [sys.executable, "-c", STAGES, tmp_path, yolo_file]
    peak_kb = int(subprocess.run(command, capture_output=True, check=True).stdout)
    assert peak_kb < 2e6


@pytest.mark.slow
def test_the_scale_benchmark_measures_each_command():
    from stokehold.benchmarks import scale

    figures = scale.run(None, small=True)
    for step in ("add", "ingest", "curate", "predict", "evaluate", "report"):
        assert figures[f"{step}_20_s"] > 0 and 20 < figures[f"{step}_20_peak_mb"] < 2000
