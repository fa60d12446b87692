"""The three papers' networks. Each takes RGB images in 0..1 and brings its own loss and decoding."""

from training.networks.cnn import Cnn
from training.networks.network import Network
from training.networks.ssd import Ssd
from training.networks.yolo import Yolo
from training.settings import ModelSettings


def build(settings: ModelSettings) -> Network:
    """The network with random weights."""
    if settings.kind == "yolo":
        return Yolo(settings)
    if settings.kind == "ssd":
        return Ssd(settings)
    return Cnn()
