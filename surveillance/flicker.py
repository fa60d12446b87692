"""What a single frame cannot show: whether a place changes as only something turbulent does."""

import cv2
import numpy as np

FEWEST_LOOKS = 8

_SIDE_PX = 48  # of a square with the area that a larger patch is scaled down to
_MARGIN = 0.1
_LIVELIEST = 0.05  # the share of a patch that counts: a flame's heart is clipped, and only its edge moves
_FEWEST_PX = 5
_MISFIT = 0.15  # the share of a flashing lamp's swing that clipping and compression leave unexplained
_COOL = 20  # grey levels by which blue beats red where a pixel no longer counts as flame


def patch(pixels: np.ndarray, pose: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What an earlier picture showed round a box of the latest. `pose` (3, 3) maps the one to the other."""
    margin = 2 + _MARGIN * (box[2:] - box[:2]).max()
    low = np.clip(box[:2] - margin, 0, np.subtract(pixels.shape[1::-1], 1)).astype(int)
    size = np.clip(box[2:] + margin, low + 1, pixels.shape[1::-1]).astype(int) - low
    onto = pose[:2] - np.column_stack([np.zeros((2, 2)), low])
    cut = cv2.warpAffine(pixels, onto, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    scale = min(1.0, _SIDE_PX / size.prod() ** 0.5)
    return cv2.resize(cut, np.ceil(size * scale).astype(int).tolist(), interpolation=cv2.INTER_AREA)


def flicker(patches: np.ndarray) -> float:
    """Grey levels by which warm pixels of (looks, height, width, 3) go to and fro without ever repeating."""
    looks = patches.reshape(len(patches), -1, 3).astype(np.float32)
    before, now, after = looks[:-2], looks[1:-1], looks[2:]
    # Someone who walks by covers a pixel once or twice. A flame's edge comes back again and again.
    reversal = np.abs(now - np.clip(now, np.minimum(before, after), np.maximum(before, after)))
    thrice = np.sort(_strongest(reversal), 0)[-3]
    red, _, blue = np.sort(looks, 0)[-3].T
    warmth = np.clip(1 + (red - blue) / _COOL, 0, 1)  # an arc is blue; white and night monochrome count
    swing = _liveliest(_strongest(looks.std(0)))
    return max(0.0, _liveliest(np.minimum(_novelty(looks), thrice) * warmth) - _MISFIT * swing)


def drift(patches: np.ndarray) -> float:
    """The same for smoke, which has any colour and need not come back."""
    return _liveliest(_novelty(patches.reshape(len(patches), -1, 3).astype(np.float32)))


def _novelty(looks: np.ndarray) -> np.ndarray:
    """For each pixel, how far a typical look is from the best mix of all the others.

    Light adds up, so lamps that dim, flash or turn give only mixes of a few pictures, and so does a slight
    shift of the camera. A flame has a new shape each time.
    """
    flat = (looks - looks.mean(0)).reshape(len(looks), -1)
    products = (flat @ flat.T).astype(float) / flat.shape[1]
    # Row i of the inverse, over its diagonal, leaves look i less its least-squares fit by the others.
    inverse = np.linalg.inv(products + np.eye(len(looks)))
    sums = inverse.sum(0)
    inverse -= np.outer(sums, sums) / sums.sum()  # with weights that add up to 1
    unexplained = (inverse / np.diag(inverse)[:, None]).astype(np.float32) @ flat
    return np.sort(_strongest(np.abs(unexplained).reshape(looks.shape)), 0)[len(looks) // 2]


def _strongest(channels: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])


def _liveliest(levels: np.ndarray) -> float:
    return float(np.sort(levels)[-max(_FEWEST_PX, int(_LIVELIEST * len(levels))) :].mean())
