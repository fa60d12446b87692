"""The `models` and `evaluate` sections of params.yaml. The defaults are the `quick` preset."""

from typing import Annotated, Any

from pydantic import Field

from stokehold_core.section import Section
from training.models.cnn_svm.settings import CnnSvmSettings
from training.models.ssd.settings import SsdSettings
from training.models.yolo.settings import YoloSettings

# The kinds of model. Each has its folder in `training.models`.
ModelSettings = Annotated[YoloSettings | SsdSettings | CnnSvmSettings, Field(discriminator="kind")]


class EvaluateSettings(Section):
    """How predictions are scored."""

    false_alarm_rate: float = Field(
        default=0.01,
        gt=0,
        le=0.5,
        description="Share of no-fire images flagged, at which fire images are counted.",
    )
    resamples: int = Field(default=500, ge=20, le=100_000, description="Bootstrap resamples of the groups.")
    examples: int = Field(
        default=6, ge=0, le=100, description="Worst misses and false alarms kept per source."
    )
    heatmaps: int = Field(default=4, ge=0, le=100, description="Grad-CAM pictures per source.")


MODELS: dict[str, ModelSettings] = {"yolo": YoloSettings(), "ssd": SsdSettings(), "cnn-svm": CnnSvmSettings()}

_SMOKE = {"size": 64, "steps": 4, "batch": 4, "validations": 1, "redraws": 1}
_PAPER = {"weight_decay": 0.0005, "redraws": 20, "cache_gb": 12.0}

PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "models": {
            "yolo": {"kind": "yolo", **_SMOKE, "size": 96, "steps": 10, "crop": 1.0, "optimizer": "adamw"},
            "ssd": {"kind": "ssd", **_SMOKE, "steps": 2, "weights": "random"},
            "cnn-svm": {"kind": "cnn-svm", **_SMOKE},
        },
        "evaluate": {"resamples": 20, "examples": 2, "heatmaps": 1},
    },
    "paper": {
        "models": {
            "yolo": {
                "kind": "yolo",
                **_PAPER,
                "size": 640,
                "crop": 1.0,
                "epochs": 100,
                "batch": 32,
                "optimizer": "sgd",
                "learning_rate": 0.01,
                "mosaic": 1.0,
                "ota": True,
                "nms_iou": 0.65,
                "objectness_gain": 1.0,
                "validations": 20,
            },
            "ssd": {
                "kind": "ssd",
                **_PAPER,
                "size": 300,
                "epochs": 300,
                "batch": 16,
                "optimizer": "sgd",
                "learning_rate": 0.0005,
                "validations": 20,
            },
            "cnn-svm": {
                "kind": "cnn-svm",
                **_PAPER,
                "size": 224,
                "epochs": 40,
                "batch": 32,
                "optimizer": "adamw",
                "learning_rate": 0.001,
                "weight_decay": 0.0,
                "validations": 40,
            },
        },
        "evaluate": {"resamples": 2000},
    },
}
