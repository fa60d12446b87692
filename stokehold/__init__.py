"""Synthetic engine-room fires, curated with real ones, to train fire detectors.

import stokehold

for entry in stokehold.detect("photos/"):
    print(entry["file"], entry["detections"])
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Libraries read these as they are imported, and worker processes inherit them.
os.environ.update(
    DVC_NO_ANALYTICS="1",
    FIFTYONE_DO_NOT_TRACK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    NO_ALBUMENTATIONS_UPDATE="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
)

if TYPE_CHECKING:
    from stokehold.detection import detect, load
    from stokehold.synthesis import Generator, generate
    from stokehold.watching import watch
    from stokehold_core.errors import UserError
    from training.detect.search import Incomplete

__all__ = ["Generator", "Incomplete", "UserError", "detect", "generate", "load", "watch"]
_HOMES = {
    "Generator": "stokehold.synthesis",
    "Incomplete": "training.detect.search",
    "UserError": "stokehold_core.errors",
    "detect": "stokehold.detection",
    "generate": "stokehold.synthesis",
    "load": "stokehold.detection",
    "watch": "stokehold.watching",
}


def __getattr__(name: str) -> Any:
    """The names are imported on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'stokehold' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
