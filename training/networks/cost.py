"""What a network costs, counted as the papers count it."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from training.inputs import whole_strides
from training.networks import build
from training.settings import CnnSvmSettings, ModelSettings, SsdSettings, YoloSettings

PAPER_MODELS: dict[str, ModelSettings] = {
    "yolov7-tiny": YoloSettings(size=640, pconv=False, attention="none", box_loss="ciou"),
    "yolov7-tiny-improved": YoloSettings(size=640),
    "ssd": SsdSettings(size=300, backbone="vgg16", fusion=False, aam=False),
    "ssd-improved": SsdSettings(size=300),
    "cnn-svm": CnnSvmSettings(size=224),
}


def cost(settings: ModelSettings) -> dict[str, float]:
    """Parameters with BatchNorm fused, and GFLOPs (two to a multiply-add) for one square image."""
    network = build(settings).fused().to("meta")
    side = whole_strides(settings.size) if settings.kind == "yolo" else settings.size
    with FlopCounterMode(display=False) as counter:
        network(torch.empty(1, 3, side, side, device="meta"))
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "gflops": round(counter.get_total_flops() / 1e9, 2),
    }
