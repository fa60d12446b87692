"""ImageNet weights, from a folder or from the Hugging Face hub."""

import os
import sys
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from stokehold_core.errors import UserError
from training.models.settings import Weights

FOLDER_VARIABLE = "STOKEHOLD_WEIGHTS"
# timm's names. It has no ShuffleNet.
PUBLISHED = {
    "mobilenet": "mobilenetv3_large_100.ra_in1k",
    "mobilenet-small": "mobilenetv3_small_100.lamb_in1k",
    "ghostnet": "ghostnet_100.in1k",
    "resnet50-spd": "resnet50.a1_in1k",
    "vgg16": "vgg16.tv_in1k",
}


def imagenet_weights(backbone: str, policy: Weights) -> dict[str, Tensor] | None:
    """The backbone's weights; None when the policy asks for none, or allows going without."""
    if policy == "random":
        return None
    try:
        return load_file(_locate(backbone))
    except UserError as error:
        if policy == "imagenet":
            raise
        print(f"{error}. Starting from random weights instead.", file=sys.stderr)
        return None


def _locate(backbone: str) -> Path:
    if backbone not in PUBLISHED:
        raise UserError(f"There are no ImageNet weights for the {backbone} backbone")
    name = PUBLISHED[backbone]
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder) / f"{name}.safetensors"
        if not path.is_file():
            raise UserError(f"{FOLDER_VARIABLE} is set, but {path} does not exist")
        return path

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(f"timm/{name}", "model.safetensors"), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(f"timm/{name}", "model.safetensors"))
    except Exception as error:  # The hub's client lets through its HTTP library's errors as well as its own.
        raise UserError(
            f"Cannot download timm/{name} ({type(error).__name__}); with no network, put it in a folder as "
            f"{name}.safetensors and name the folder in {FOLDER_VARIABLE}"
        ) from None
