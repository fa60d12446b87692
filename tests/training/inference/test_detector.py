"""The engines, int8 and the cache."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision.ops import batched_nms

from curation.media.images import read_image
from stokehold_core.errors import UserError
from training.data.preprocessing import Input
from training.inference import compile_cache as cache
from training.inference.detector import Detector
from training.inference.gpu_engine import GpuEngine
from training.inference.int8 import calibration
from training.inference.int8.quantisation import quantised
from training.inference.int8.verdict import calibration_file
from training.inference.nms import suppress
from training.inference.onnx_export import export
from training.inference.onnx_model import open_model
from training.models.trained import Model
from training.settings import YoloSettings


@pytest.fixture(scope="module")
def images(fires):
    """Two shapes, in turns."""
    return [read_image(record.path)[: 72 if number % 2 else 60] for number, record in enumerate(fires)]


@pytest.fixture(scope="module")
def exact(yolo_file, images):
    return Detector(yolo_file, 1, "float32", gpu=False).batch(images)


@pytest.fixture(scope="module")
def splits(fires):
    """Enough validation boxes to check by, and a test split that cannot be read."""
    checked = [
        replace(record, id=f"{record.id}-{copy}", split="val") for record in fires for copy in range(7)
    ]
    return [*fires, *checked, replace(fires[0], split="test", path=fires[0].path.with_name("absent.jpg"))]


@pytest.fixture(scope="module")
def calibrated(yolo_file, splits, tmp_path_factory):
    path = tmp_path_factory.mktemp("calibrated") / "fire.safetensors"
    shutil.copy(yolo_file, path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calibration, "MAX_SCORE_SHIFT", 0.06)  # eight images give a noisy mean
        assert "int8 is used" in calibration.calibrate(path, splits).verdict
    return path


def assert_alike(found, exact, score=0.06):
    for one, other in zip(found, exact, strict=True):
        assert one.scores[0] == pytest.approx(other.scores[0], abs=score)
        # Of two candidates with nearly one score, either may win.
        assert one.boxes[0] == pytest.approx(other.boxes[0], abs=6)


def test_the_default_path_agrees_with_float32_and_with_training(yolo_file, overfitted_yolo, images, exact):
    detector = Detector(yolo_file, 2)
    assert_alike(detector.batch(images), exact)
    assert_alike(map(detector, images), exact)
    assert_alike(map(overfitted_yolo.runner, images), exact)


@pytest.mark.parametrize("many", [True, False])
def test_the_gpu_engine_batches_in_half_precision_and_keeps_the_order(yolo_file, images, exact, many):
    detector = Detector(yolo_file, gpu=False)
    detector.engine = GpuEngine(
        Model.load(yolo_file), torch.device("cuda" if torch.cuda.is_available() else "cpu")
    )
    found = detector.each(images[:4], detector.prepare, many)
    assert_alike([one for _, one in found], exact[:4], score=0.01)


def test_int8_is_used_once_calibrated_and_travels_in_the_export(calibrated, images, exact, tmp_path):
    export(calibrated, tmp_path / "fire.onnx")
    for path in (calibrated, tmp_path / "fire.onnx"):
        detector = Detector(path, 1, gpu=False)
        assert detector.engine.precision == "int8"
        assert_alike(detector.batch(images), exact)
    model = open_model(calibrated)
    graph = quantised(onnx.load_from_string(model.graph()), model.ranges)
    onnx.checker.check_model(graph)
    assert graph.ByteSize() < 0.3 * len(model.graph())


def test_a_cpu_with_only_avx2_gets_the_same_answers(calibrated, fires, exact, tmp_path):
    old = {"OV_CPU_MAX_ISA": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2", "STOKEHOLD_CACHE": str(tmp_path)}
    export(calibrated, tmp_path / "fire.onnx")
    command = [sys.executable, "-m", "stokehold", "detect", fires[1].path, "--json", "-", "--threshold", "0"]
    done = subprocess.run(
        [*command, "--model", tmp_path / "fire.onnx"], env=os.environ | old, capture_output=True
    )
    assert b"int8" in done.stderr
    assert json.loads(done.stdout)[0]["detections"][0]["box"] == pytest.approx(exact[1].boxes[0], abs=6)


def test_int8_is_refused_when_it_harms_or_is_for_other_weights(calibrated, splits, tmp_path, monkeypatch):
    path = tmp_path / "fire.safetensors"
    model = Model.load(calibrated)
    replace(model, description=model.description.model_copy(update={"dataset": "other"})).save(path)
    shutil.copy(calibration_file(calibrated), calibration_file(path))
    with pytest.raises(UserError, match="not been shown"):
        Detector(path, precision="int8")

    clipped = dict.fromkeys(open_model(calibrated).ranges, (-0.01, 0.01))
    monkeypatch.setattr(calibration, "find_ranges", lambda *_: clipped)
    assert "not used: on 56 validation images" in calibration.calibrate(path, splits).verdict
    assert "50 fire boxes" in calibration.calibrate(path, splits[:20]).verdict
    assert Detector(path).engine.precision != "int8"
    calibration_file(path).write_text("{")
    with pytest.raises(UserError, match="damaged"):
        Detector(path)


def test_new_weights_under_an_old_name_are_not_served_from_the_cache(yolo_file, images, tmp_path):
    model, path = Model.load(yolo_file), tmp_path / "fire.safetensors"
    model.save(path)
    assert len(Detector(path, 1)(images[0]).scores)
    model.network.heads[0].scale.data.fill_(float("nan"))
    model.save(path)
    with pytest.raises(UserError, match="not numbers"):
        Detector(path, 1)(images[0])


def test_a_warm_run_imports_no_pytorch_and_opens_no_socket(yolo_file, fires):
    Detector(yolo_file, gpu=False)(read_image(fires[0].path))
    code = """if True:
        import os, sys
        del os.environ["OPENVINO_TELEMETRY_OPTOUT"]
        sys.addaudithook(lambda event, _: event.startswith("socket.") and os._exit(3))
        import stokehold
        assert stokehold.detect(sys.argv[1], model=sys.argv[2])[0]["detections"]
        assert os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1" and "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code, fires[0].path, yolo_file], check=True)


def test_the_cache_survives_rivals_damage_and_a_folder_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKEHOLD_CACHE", str(tmp_path))
    content = bytes(range(256)) * 4000
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cache.cached("a", lambda: content), range(32))) == {content}
    (entry,) = tmp_path.iterdir()
    assert cache.cached("a", pytest.fail) == content
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.cached("a", lambda: b"again") == b"again"
    monkeypatch.setenv("STOKEHOLD_CACHE", str(entry / "under-a-file"))
    assert cache.cached("a", lambda: b"anyway") == b"anyway"


def test_a_full_cache_drops_only_its_own_least_used_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKEHOLD_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "LIMIT_BYTES", 250)
    (tmp_path / "notes.txt").write_bytes(bytes(1000))
    for key in "ab":
        cache.cached(key, lambda: bytes(100))
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    for key in "ac":
        cache.cached(key, lambda: bytes(100))
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c", "notes"]


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9, 3)), np.zeros((9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8)]
)
def test_an_array_that_is_not_rgb_bytes_is_refused(yolo_file, image):
    with pytest.raises(UserError, match="uint8 RGB"):
        Detector(yolo_file)(image)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(0, 40))
def test_suppression_keeps_what_torchvision_keeps(seed, count):
    random = np.random.default_rng(seed)
    corners = random.integers(50, size=(count, 2)) + 0.25
    boxes = np.hstack([corners, corners + random.uniform(5, 40, (count, 2)).round(2)])
    scores = random.permutation(np.linspace(0.01, 1, 2 * count)).reshape(count, 2)
    found = suppress(boxes, scores, Input(None, np.ones(4), np.full(4, 100)), YoloSettings(nms_iou=0.45))
    each = torch.tensor(boxes.repeat(2, 0)), torch.tensor(scores.ravel()), torch.arange(2 * count) % 2
    assert found.scores == pytest.approx(scores.ravel()[batched_nms(*each, 0.45).numpy()], abs=1e-6)
