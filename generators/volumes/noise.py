"""The noise that gives a smooth density its eddies."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from generators.volumes import kernels


@cache
def tile() -> np.ndarray:
    """Smooth noise of about unit variance in three channels, one texel longer each way for wrapping."""
    white = np.random.default_rng(0).standard_normal((*[kernels.NOISE_SIDE] * 3, 3), np.float32)
    smooth = gaussian_filter(white, (1.7, 1.7, 1.7, 0), mode="wrap")
    return np.pad(2 * np.tanh(smooth / smooth.std() / 1.7), [(0, 1)] * 3 + [(0, 0)], mode="wrap")
