"""How an image of any shape becomes a network's input."""

from typing import NamedTuple

import cv2
import numpy as np

from curation.dataset import Record
from curation.media.large_images import read_bounded
from training.settings import ModelSettings

GREY = 114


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


def resize(image: np.ndarray, settings: ModelSettings) -> np.ndarray:
    height, width = image.shape[:2]
    size = settings.input_size(width, height)
    shrinks = size[0] * size[1] < width * height
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def pad(image: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """A resized image, with grey added below and to the right up to sides that the network takes."""
    below, right = (settings.padded_side(side) - side for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(GREY,) * 3)
