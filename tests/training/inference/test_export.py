"""The ONNX graph, against PyTorch and through ONNX Runtime, which the product itself does not use."""

import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from curation.media.images import read_image
from training.data.preprocessing import Input
from training.inference.cpu_engine import CpuEngine
from training.inference.onnx_export import export, onnx_graph
from training.inference.onnx_model import OnnxModel
from training.models.description import Description
from training.models.trained import Model
from training.settings import CnnSvmSettings, SsdSettings, YoloSettings

VARIANTS = {
    "improved": YoloSettings(classes=("fire", "smoke")),
    "mobilenet": YoloSettings(backbone="mobilenet", attention="se", activation="silu"),
    "ghostnet": YoloSettings(backbone="ghostnet", attention="cbam"),
    "light": YoloSettings(backbone="mobilenet", neck="light", weights="imagenet", frozen=2),
    "shufflenet": YoloSettings(backbone="shufflenet", attention="eca"),
    "ssd": SsdSettings(size=76),  # its maps have odd sides, which pooling does not divide
    "vgg": SsdSettings(size=64, backbone="vgg16", fusion=False, aam=False),
    "cnn-svm": CnnSvmSettings(size=64),
}


def lively(settings, images):
    """Random weights whose outputs depend on the image, which those of a fresh network hardly do."""
    torch.manual_seed(0)
    network = settings.build()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum, module.eps = 1.0, 0.05
    with torch.no_grad():
        network(images)
    if settings.kind == "cnn-svm":
        vectors = torch.nn.functional.normalize(torch.rand(5, 256))
        fitted = {"vectors": vectors, "coefficients": torch.randn(5), "gamma": torch.tensor(2.0)}
        network.svm.load_state_dict(network.svm.state_dict() | fitted)
    thresholds = dict.fromkeys(settings.classes, 0.5)
    return Model(
        Description(settings=settings, thresholds=thresholds, dataset="", pretrained=False), network.eval()
    )


@pytest.mark.parametrize("name", VARIANTS)
def test_the_graph_gives_pytorchs_answers_at_a_shape_that_was_not_traced(name, toys):
    settings = VARIANTS[name]
    size = (64, 160) if settings.kind == "yolo" else (settings.size,) * 2
    pixels = np.stack([Image.open(record.path).resize(size) for record in toys[:3]])
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    model = lively(settings, images)
    with torch.no_grad():
        boxes, scores = (tensor.numpy() for tensor in model.network.decode(model.network(images)))
    assert np.abs(scores[0] / scores[1] - 1).max() > 0.003

    graph = onnx_graph(model).SerializeToString()
    onnx.checker.check_model(graph)
    theirs = onnxruntime.InferenceSession(graph).run(None, {"images": pixels})
    engine = CpuEngine(OnnxModel(model.description, lambda: graph), 1, "float32")
    _, *ours = zip(*engine.run([Input(one, None, None) for one in pixels], many=True), strict=True)
    for found_boxes, found_scores in (theirs, ours):
        np.testing.assert_allclose(found_boxes, boxes, atol=0.1)
        np.testing.assert_allclose(found_scores, scores, rtol=0.001)


def test_the_manuals_client_finds_what_stokehold_finds(yolo_file, fires, tmp_path, checkout):
    client = re.findall(r"```python\n(.*?)```", (checkout / "docs/deployment.md").read_text(), re.DOTALL)[-1]
    assert "import stokehold" not in client
    export(yolo_file, tmp_path / "fire.onnx")
    Image.open(fires[0].path).resize((288, 216)).save(tmp_path / "photo.png")
    printed = subprocess.check_output([sys.executable, "-c", client, "fire.onnx", "photo.png"], cwd=tmp_path)
    rows = np.loadtxt(printed.splitlines(), ndmin=2)

    model = Model.load(yolo_file)
    ours = model.runner(read_image(tmp_path / "photo.png")).above(model.description.thresholds)
    assert rows[0, 1:] == pytest.approx(np.multiply(fires[0].boxes[0].xyxy, 3), abs=12)
    assert rows[0, 1:] == pytest.approx(ours.boxes[0], abs=1.5)
    assert rows[:, 0] == pytest.approx(ours.scores, abs=0.03)
