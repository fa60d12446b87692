"""What is known of pool fires and of hot soot."""

import numpy as np

_PLANCK_UM_K = 14_388.0  # the second radiation constant
_PRIMARIES_UM = np.array([0.62, 0.54, 0.46])
_DAYLIGHT_K = 5500.0


def flame_height_m(heat_kw: float, diameter_m: float) -> float:
    """Heskestad's correlation for the mean height of a pool fire."""
    return 0.235 * heat_kw**0.4 - 1.02 * diameter_m


def heat_kw(height_m: float, diameter_m: float) -> float:
    """The inverse of `flame_height_m`."""
    return ((height_m + 1.02 * diameter_m) / 0.235) ** 2.5


def puffing_hz(diameter_m: float) -> float:
    return 1.5 / diameter_m**0.5


def blackbody(kelvin: np.ndarray | float) -> np.ndarray:
    """Linear RGB (..., 3) by Wien's law, where a body as hot as daylight is (1, 1, 1)."""
    return np.exp(-_PLANCK_UM_K / _PRIMARIES_UM * (1 / np.asarray(kelvin)[..., None] - 1 / _DAYLIGHT_K))


def lamp_colour(kelvin: float) -> np.ndarray:
    colour = blackbody(kelvin)
    return colour / colour[1]
