"""Random numbers that follow from names, so that any image can be drawn alone, on any machine.

What is drawn comes from the `...Ranges` classes, each beside the function that draws from it. In them a share
is a chance, and a range is uniform; one marked "log" is uniform in its logarithm.
"""

import hashlib

import numpy as np


def digest(*parts: object) -> str:
    """A short name for plain data, the same on every machine."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stream(*names: object) -> np.random.Generator:
    """Random numbers of their own for each purpose, so that one more draw in one shifts no other."""
    return np.random.default_rng(int(digest(*names), 16))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
