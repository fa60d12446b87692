"""The papers' models, and the rows of their tables: a name, the switches, and the AP50 that is reported."""

from typing import Any

from training.settings import CnnSvmSettings, ModelSettings, SsdSettings, YoloSettings

Variant = tuple[str, dict[str, Any], float]

PAPER_MODELS: dict[str, ModelSettings] = {
    "yolov7-tiny": YoloSettings(size=640, pconv=False, attention="none", box_loss="ciou"),
    "yolov7-tiny-improved": YoloSettings(size=640),
    "ssd": SsdSettings(size=300, backbone="vgg16", fusion=False, aam=False),
    "ssd-improved": SsdSettings(size=300),
    "cnn-svm": CnnSvmSettings(size=224),
}

_PCONV, _CA, _SIOU = {"pconv": True}, {"attention": "ca"}, {"box_loss": "siou"}
_SPD, _FUSION, _AAM = {"backbone": "resnet50-spd"}, {"fusion": True}, {"aam": True}
YOLO_BASELINE = {
    "backbone": "elan",
    "pconv": False,
    "attention": "none",
    "box_loss": "ciou",
    "activation": "leaky-relu",
}
SSD_BASELINE = {"backbone": "vgg16", "fusion": False, "aam": False}

VARIANTS: dict[str, list[Variant]] = {
    # Tables 7, 3, 4 and 5 of the YOLO paper.
    "yolo-ablation": [
        ("YOLOv7-tiny", YOLO_BASELINE, 86.4),
        ("PConv", YOLO_BASELINE | _PCONV, 88.0),
        ("CA", YOLO_BASELINE | _CA, 86.8),
        ("SIoU", YOLO_BASELINE | _SIOU, 87.4),
        ("PConv + SIoU", YOLO_BASELINE | _PCONV | _SIOU, 88.7),
        ("PConv + CA", YOLO_BASELINE | _PCONV | _CA, 88.5),
        ("PConv + CA + SIoU", YOLO_BASELINE | _PCONV | _CA | _SIOU, 89.0),
    ],
    "yolo-activation": [
        ("YOLOv7-tiny", YOLO_BASELINE, 86.4),
        ("SiLU", YOLO_BASELINE | {"activation": "silu"}, 86.2),
    ],
    "yolo-backbone": [
        ("MobileNet", YOLO_BASELINE | {"backbone": "mobilenet"}, 84.7),
        ("GhostNet", YOLO_BASELINE | {"backbone": "ghostnet"}, 84.9),
        ("ShuffleNet", YOLO_BASELINE | {"backbone": "shufflenet"}, 85.7),
        ("PConv", YOLO_BASELINE | _PCONV, 88.0),
    ],
    "yolo-attention": [
        ("YOLOv7-tiny", YOLO_BASELINE, 86.4),
        ("CBAM", YOLO_BASELINE | {"attention": "cbam"}, 86.4),
        ("SE", YOLO_BASELINE | {"attention": "se"}, 86.7),
        ("ECA", YOLO_BASELINE | {"attention": "eca"}, 86.3),
        ("CA", YOLO_BASELINE | _CA, 86.8),
    ],
    # Table 2 of the SSD paper.
    "ssd-ablation": [
        ("SSD", SSD_BASELINE, 83.92),
        ("ResNet-50-SPD", SSD_BASELINE | _SPD, 84.36),
        ("ResNet-50-SPD + fusion", SSD_BASELINE | _SPD | _FUSION, 85.12),
        ("ResNet-50-SPD + AAM", SSD_BASELINE | _SPD | _AAM, 86.27),
        ("ResNet-50-SPD + fusion + AAM", SSD_BASELINE | _SPD | _FUSION | _AAM, 87.89),
    ],
}

CNN_SVM_PAPER = {
    "CNN": {"paper_accuracy": 96.0, "paper_recall_fire": 88.8},
    "CNN + linear SVM": {"paper_accuracy": 96.9, "paper_recall_fire": 92.9},
}
