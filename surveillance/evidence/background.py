"""Shows a picture with its steady light turned down, so that a pale flame stands out as it would at night."""

import cv2
import numpy as np

_SETTLING_S = 2.5  # light that stays for about this long has joined the background
_STEADY_GAIN, _PASSING_GAIN = 0.3, 2.0


class Background:
    """The least light that each pixel has had of late. A flame adds to it, and never stays put."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._least = pixels

    def update(self, pixels: np.ndarray, moved: np.ndarray, step_s: float) -> None:
        """`moved` (3, 3) maps the last picture to this one."""
        least, share = self._least, step_s / _SETTLING_S
        if not np.array_equal(moved, np.eye(3)):
            least = cv2.warpAffine(
                least, moved[:2], pixels.shape[1::-1], pixels.copy(), borderMode=cv2.BORDER_TRANSPARENT
            )
        self._least = cv2.min(pixels, cv2.addWeighted(least, 1 - share, pixels, share, 0))

    def dimmed(self, pixels: np.ndarray) -> np.ndarray:
        """The latest picture, with the background darkened and all else brightened."""
        return cv2.addWeighted(pixels, _PASSING_GAIN, self._least, _STEADY_GAIN - _PASSING_GAIN, 0)
