"""How an image of any shape becomes a network's input."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from curation.dataset import Record
from curation.large_images import read_bounded
from training.settings import ModelSettings

GREY = 114
STRIDE = 32


class Input(NamedTuple):
    pixels: np.ndarray  # resized and padded
    scale: np.ndarray  # xyxy factors from the input's pixels to the image's
    limits: np.ndarray  # the image's width, height, width, height


def prepare(image: np.ndarray, settings: ModelSettings, size: tuple[int, int] | None = None) -> Input:
    """`size` is the width and height that boxes are wanted for, if `image` is a smaller copy."""
    resized, limits = resize(image, settings), np.tile(size or image.shape[1::-1], 2)
    return Input(pad(resized, settings), limits / np.tile(resized.shape[1::-1], 2), limits)


def read_input(record: Record, settings: ModelSettings) -> Input:
    return prepare(read_bounded(record.path), settings, (record.width, record.height))


def input_size(width: int, height: int, settings: ModelSettings) -> tuple[int, int]:
    """YOLO scales the longer side to `size`; the other two stretch the image to a square."""
    if settings.kind != "yolo":
        return settings.size, settings.size
    scale = settings.size / max(width, height)
    return max(2, round(width * scale)), max(2, round(height * scale))


def resize(image: np.ndarray, settings: ModelSettings) -> np.ndarray:
    height, width = image.shape[:2]
    size = input_size(width, height, settings)
    shrinks = size[0] * size[1] < width * height
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def pad(image: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """A resized image, with grey added below and to the right up to sides that the network takes."""
    if settings.kind != "yolo":
        return image
    # Coarse steps leave few distinct shapes, and images of one shape run as one batch.
    step = STRIDE * math.ceil(settings.size / 5 / STRIDE)
    below, right = (min(side + -side % step, whole_strides(settings.size)) - side for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(GREY,) * 3)


def training_window(settings: ModelSettings) -> int:
    """The side of the square samples that the network trains on."""
    return whole_strides(settings.size * settings.crop) if settings.kind == "yolo" else settings.size


def whole_strides(side: float) -> int:
    return STRIDE * math.ceil(round(side) / STRIDE)
