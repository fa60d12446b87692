"""What a single frame cannot show: whether a track changes as only something turbulent does."""

import cv2
import numpy as np

FEWEST_FRAMES = 8
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

_SIDE_PX = 48  # of a square with the area that a larger patch is scaled down to
_LEAST_PX = 2  # each way, so that a patch at the edge of the picture still has slopes
_MARGIN = 0.1
_LIVELIEST = 0.05  # the share of a patch that counts: a flame's heart is clipped, and only its edge moves
_FEWEST_PX = 5
_NOISE = 2.0  # in plain noise, the liveliest pixels beside the quietest quarter
_UNCLIPPED = 115  # grey levels from the middle; black and white show no noise
_WHITE = 235
_WARM = 25  # grey levels by which red must now and then lead for a pixel to count in full
# Flicker counts for nothing up to the first of each pair, rising to all of it at the second.
_GLOWING = (190, 270)  # the red of its brightest moments: steam and overalls only reflect light
_RESTLESS = (0.1, 0.3)  # a typical reversal beside the whole swing: a lamp that is carried past has few
_UNLIKE = (0.45, 0.65)  # see _unlikeness
_DIM_SHARE = 0.15  # of a dim flicker counts all the same, so that a flame behind smoke can still alarm
_MOST_GROWTH = 2.0
_BLURRED_RED, _BLURRED_PX = 120, 600  # what blur takes from the smallest flame, and the area that loses none


def patch(pixels: np.ndarray, pose: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What an earlier picture showed round a box of the latest. `pose` (3, 3) maps the one to the other."""
    margin = 2 + _MARGIN * (box[2:] - box[:2]).max()
    low = np.clip(box[:2] - margin, 0, np.subtract(pixels.shape[1::-1], _LEAST_PX)).astype(int)
    size = np.clip(box[2:] + margin, low + _LEAST_PX, pixels.shape[1::-1]).astype(int) - low
    onto = pose[:2] - np.column_stack([np.zeros((2, 2)), low])
    cut = cv2.warpAffine(pixels, onto, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    scale = min(1.0, _SIDE_PX / size.prod() ** 0.5)
    return cv2.resize(cut, np.ceil(size * scale).astype(int).tolist(), interpolation=cv2.INTER_AREA)


def flicker(patches: np.ndarray, area: float, growth: float, plainness: float) -> float:
    """Grey levels by which bright, warm pixels of (frames, height, width, 3) go to and fro without repeating.

    `area` is the track's, in pixels. `growth` is the ratio by which that has risen, which makes each frame
    resemble the one before. `plainness` is the mean score in the plain pass over that in both: dimming
    the background makes anything that moves glow, so only the plain pass can speak for a dim flame.
    """
    frames, colours = _brightness(patches), patches.reshape(len(patches), -1, 3).astype(np.int16)
    before, now, after = frames[:-2], frames[1:-1], frames[2:]
    # Someone who walks by covers a pixel once or twice. A flame's edge comes back again and again.
    reversals = np.sort(np.abs(now - np.clip(now, np.minimum(before, after), np.maximum(before, after))), 0)
    red, green, blue = colours.transpose(2, 0, 1)
    redness = red - np.minimum(green, blue)  # a flame is orange, or pink through a weak infrared filter
    # An arc is blue. Grey counts half: it is steam by day, but a flame too in night monochrome.
    warmth = np.clip(0.5 + np.sort(redness, 0)[-3] / (2 * _WARM), 0, 1)
    levels = np.minimum(_novelty(frames), reversals[-3]) * warmth
    lively = np.argsort(levels)[-_lively_count(levels) :]
    brightest = np.take_along_axis(red[:, lively], np.argsort(frames[:, lively], 0)[-3:], 0)
    glow = brightest.mean() + _BLURRED_RED * max(0.0, 1 - area / _BLURRED_PX)
    typical = _liveliest(reversals[-max(3, len(reversals) // 2)]) / (_liveliest(frames.std(0)) + 1e-6)
    shares = (
        max(_DIM_SHARE * min(1.0, plainness), np.interp(glow, _GLOWING, (0, 1))),
        np.interp(typical, _RESTLESS, (0, 1)),
        np.interp(_unlikeness(frames) * np.clip(growth, 1, _MOST_GROWTH), _UNLIKE, (0, 1)),
    )
    return max(0.0, float(levels[lively].mean() * np.prod(shares)))


def whited_out(patches: np.ndarray) -> bool:
    """Whether so much of the latest frames is clipped that a flame there would show no flicker."""
    return bool((_brightness(patches[-3:]) > _WHITE).mean(1).min() >= 0.25)


def drift(patches: np.ndarray) -> float:
    """The same for smoke, which has any colour and need not come back."""
    return _liveliest(_novelty(_brightness(patches)))


def _brightness(patches: np.ndarray) -> np.ndarray:
    """(frames, pixels). Video keeps colour so coarsely that its errors on a beacon would pass for flicker."""
    return patches.reshape(len(patches), -1, 3) @ LUMA


def _novelty(frames: np.ndarray) -> np.ndarray:
    """For each pixel, how far a typical frame is from the best mix of all the others, beyond noise.

    Light adds up, so lamps that dim, flash or turn give only mixes of a few pictures, and so does a slight
    shift of the camera. A flame has a new shape each time.
    """
    changes = (frames - frames.mean(0)).astype(float)
    # Row i of the inverse, over its diagonal, leaves frame i less its least-squares fit by the others.
    inverse = np.linalg.inv(changes @ changes.T / frames.shape[1] + np.eye(len(frames)))
    sums = inverse.sum(0)
    inverse -= np.outer(sums, sums) / sums.sum()  # with weights that add up to 1
    unexplained = np.sort(np.abs(inverse / np.diag(inverse)[:, None] @ changes), 0)[len(frames) // 2]
    unclipped = unexplained[np.abs(frames.mean(0) - 127.5) < _UNCLIPPED]
    return unexplained - (_NOISE * np.quantile(unclipped, 0.25) if unclipped.size else 0)


def _unlikeness(frames: np.ndarray) -> float:
    """How far a typical frame is from the one most like it, as a share of how far it is from most others.

    Clipping and compression keep a lamp's pictures from being exact mixes, but it still comes round to them.
    """
    changing = frames[:, np.argsort(frames.std(0))[-max(FEWEST_FRAMES, frames.shape[1] // 5) :]]
    distances = np.sort(np.linalg.norm(changing[:, None] - changing, axis=2), 1)
    return float(np.median(distances[:, 1]) / (np.median(distances[:, len(frames) // 2 + 1]) + 1e-6))


def _liveliest(levels: np.ndarray) -> float:
    return float(np.sort(levels)[-_lively_count(levels) :].mean())


def _lively_count(levels: np.ndarray) -> int:
    return max(_FEWEST_PX, int(_LIVELIEST * len(levels)))
